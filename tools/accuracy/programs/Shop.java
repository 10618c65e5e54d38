// SPDX-License-Identifier: GPL-2.0
// Prices -Dorders=N orders, or without end, on a pool of threads or, with an argument, on virtual ones.
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;
import java.util.zip.*;

public class Shop {
    record Line(String product, int count, long cents) {}

    interface Rule { long apply(Line line); }

    record ListPrice() implements Rule {
        public long apply(Line line) { return line.count() * line.cents(); }
    }

    record Discount(Rule base, int percent) implements Rule {
        public long apply(Line line) { return base.apply(line) * (100 - percent) / 100; }
    }

    record Cheaper(Rule one, Rule other) implements Rule {
        public long apply(Line line) { return Math.min(one.apply(line), other.apply(line)); }
    }

    record Bulk(int from, Rule few, Rule many) implements Rule {
        public long apply(Line line) { return (line.count() < from ? few : many).apply(line); }
    }

    static Rule rule(Random chance, int depth) {
        if (depth == 0)
            return new ListPrice();
        return switch (chance.nextInt(3)) {
            case 0 -> new Discount(rule(chance, depth - 1), chance.nextInt(9));
            case 1 -> new Cheaper(rule(chance, depth - 1), rule(chance, depth - 1));
            default -> new Bulk(chance.nextInt(9), rule(chance, depth - 1), rule(chance, depth - 1));
        };
    }

    static Line parse(String text) {
        String[] fields = text.split(",");
        try {
            return new Line(fields[0], Integer.parseInt(fields[1]), Long.parseLong(fields[2]));
        } catch (NumberFormatException wrong) {
            return new Line(fields[0], 0, 0);
        }
    }

    static long archive(String invoice) {
        Deflater deflater = new Deflater(1);
        deflater.setInput(invoice.getBytes());
        deflater.finish();
        int size = deflater.deflate(new byte[1024]);
        deflater.end();
        return size;
    }

    static long order(int number, boolean yields) {
        Random chance = new Random(number);
        List<Line> lines = new ArrayList<>();
        for (int i = 0; i < 40; i++)
            lines.add(parse("p" + chance.nextInt(25) + ","
                            + (chance.nextInt(400) == 0 ? "many" : chance.nextInt(12)) + "," + i));
        if (yields)
            Thread.yield();
        Rule rule = rule(chance, 8);
        Map<String, Long> sums = lines.stream().collect(
            Collectors.groupingBy(Line::product, Collectors.summingLong(rule::apply)));
        if (yields)
            Thread.yield();
        String invoice = sums.entrySet().stream().sorted(Map.Entry.comparingByValue())
            .map(sum -> sum.getKey() + ": " + sum.getValue()).collect(Collectors.joining("\n"));
        return number % 16 == 0 ? archive(invoice) : invoice.hashCode();
    }

    public static void main(String[] arguments) throws Exception {
        boolean virtual = arguments.length > 0;
        ExecutorService pool = virtual ? Executors.newVirtualThreadPerTaskExecutor()
                                       : Executors.newFixedThreadPool(3);
        for (int first = 0; first < Integer.getInteger("orders", Integer.MAX_VALUE); first += 50) {
            List<Callable<Long>> orders = IntStream.range(first, first + 50)
                .<Callable<Long>>mapToObj(number -> () -> order(number, virtual)).toList();
            for (Future<Long> result : pool.invokeAll(orders))
                result.get();
        }
        pool.shutdown();
    }
}
