import java.nio.file.*;

/** Keeps its collector busy, and then copies its own counters to the file that it is given. */
public class Churn {
    static final Object[] kept = new Object[400_000];

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 4_000_000; i++) {
            kept[i % kept.length] = new byte[64];
            if (i % 50_000 == 0) Thread.sleep(2);
        }
        String folder = "/tmp/hsperfdata_" + System.getProperty("user.name");
        Files.copy(Path.of(folder, Long.toString(ProcessHandle.current().pid())), Path.of(args[0]));
    }
}
