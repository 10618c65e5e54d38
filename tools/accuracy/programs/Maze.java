// SPDX-License-Identifier: GPL-2.0
// Digs mazes and finds ways through them without end, on a pool of threads or, with an argument,
// on virtual ones.
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.*;

public class Maze {
    static final int SIZE = 9;
    static final ReentrantLock board = new ReentrantLock();
    static final TreeMap<Integer, String> records = new TreeMap<>();

    record Cell(int x, int y) {
        Stream<Cell> neighbours() {
            return Stream.of(new Cell(x - 1, y), new Cell(x + 1, y), new Cell(x, y - 1),
                             new Cell(x, y + 1))
                .filter(cell -> Math.min(cell.x, cell.y) >= 0 && Math.max(cell.x, cell.y) < SIZE);
        }
    }

    final Map<Cell, Set<Cell>> doors = new HashMap<>();
    final Random chance;

    Maze(long seed) {
        chance = new Random(seed);
        dig(new Cell(0, 0));
    }

    void dig(Cell from) {
        doors.put(from, new HashSet<>());
        List<Cell> around = from.neighbours().collect(Collectors.toCollection(ArrayList::new));
        Collections.shuffle(around, chance);
        for (Cell to : around) {
            if (!doors.containsKey(to)) {
                doors.get(from).add(to);
                dig(to);
            }
        }
    }

    Optional<Deque<Cell>> way(Cell from, Cell goal) {
        Optional<Deque<Cell>> rest = from.equals(goal) ? Optional.of(new ArrayDeque<>())
                                                       : Optional.empty();
        for (Cell next : doors.get(from))
            rest = rest.or(() -> way(next, goal));
        rest.ifPresent(cells -> cells.push(from));
        return rest;
    }

    static int solve(long seed) throws Exception {
        Maze maze = new Maze(seed);
        Thread.sleep(0, 1000);
        Deque<Cell> way = maze.way(new Cell(0, 0), new Cell(SIZE - 1, SIZE - 1)).orElseThrow();
        board.lock();
        try {
            records.put(way.size(), String.format("%x: %s", seed, way.peekLast()));
        } finally {
            board.unlock();
        }
        return way.size();
    }

    public static void main(String[] arguments) throws Exception {
        ExecutorService pool = arguments.length > 0 ? Executors.newVirtualThreadPerTaskExecutor()
                                                    : Executors.newFixedThreadPool(3);
        for (long round = 0;; round += 16) {
            List<Callable<Integer>> jobs = LongStream.range(round, round + 16)
                .<Callable<Integer>>mapToObj(seed -> () -> solve(seed)).toList();
            for (Future<Integer> job : pool.invokeAll(jobs))
                job.get();
        }
    }
}
