// SPDX-License-Identifier: GPL-2.0
// Indexes and searches text without end, on a pool of threads or, with an argument, on virtual ones.
import java.math.BigInteger;
import java.nio.file.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.*;

public class Library {
    static final Pattern WORD = Pattern.compile("\\b([a-m]\\w+|\\w+[aeiou])\\b");
    static final Map<String, Integer> seen = new ConcurrentHashMap<>();

    static class Trie {
        final TreeMap<Character, Trie> next = new TreeMap<>();
        int count;

        void add(String word, int at) {
            if (at == word.length())
                count++;
            else
                next.computeIfAbsent(word.charAt(at), letter -> new Trie()).add(word, at + 1);
        }

        void list(String prefix, List<String> words) {
            if (count > 0)
                words.add(prefix);
            next.forEach((letter, trie) -> trie.list(prefix + letter, words));
        }
    }

    static int distance(String one, String other) {
        int[] row = new int[other.length() + 1];
        Arrays.setAll(row, i -> i);
        for (char letter : one.toCharArray()) {
            int corner = row[0]++;
            for (int i = 1; i < row.length; i++) {
                int change = corner + (letter == other.charAt(i - 1) ? 0 : 1);
                corner = row[i];
                row[i] = Math.min(change, Math.min(row[i], row[i - 1]) + 1);
            }
        }
        return row[other.length()];
    }

    static String search(List<String> page, Semaphore desk) throws Exception {
        Trie trie = new Trie();
        for (String line : page)
            for (Matcher match = WORD.matcher(line); match.find();)
                trie.add(match.group(1), 0);
        List<String> words = new ArrayList<>();
        trie.list("", words);
        desk.acquire();
        try {
            Thread.yield();
            words.forEach(word -> seen.merge(word, 1, Integer::sum));
        } finally {
            desk.release();
        }
        words.sort(Comparator.comparingInt((String word) -> distance(word, "library")));
        byte[] digest = MessageDigest.getInstance("SHA-256").digest(words.toString().getBytes());
        return new BigInteger(1, digest).pow(3).toString(36);
    }

    public static void main(String[] arguments) throws Exception {
        List<String> lines = Files.readAllLines(Path.of("words"));
        CompletionService<String> results = new ExecutorCompletionService<>(
            arguments.length > 0 ? Executors.newVirtualThreadPerTaskExecutor()
                                 : Executors.newWorkStealingPool(2));
        Semaphore desk = new Semaphore(2);
        for (int number = 0;; number++) {
            int first = number * 3 % (lines.size() - 3);
            results.submit(() -> search(lines.subList(first, first + 3), desk));
            if (number >= 20)
                results.take().get();
        }
    }
}
