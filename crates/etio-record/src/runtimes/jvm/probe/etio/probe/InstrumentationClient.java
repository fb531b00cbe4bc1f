package etio.probe;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;

/**
 * The connection to etio's instrumentation server, which rewrites classes. The client announces
 * itself on the server's FIFO, and the server then creates one FIFO for requests and one for
 * replies.
 */
final class InstrumentationClient {
    private static final long TIMEOUT_NANOS = 30_000_000_000L;

    /** A unique name for this JVM. A process id alone could be reused. */
    final String process;
    private final DataOutputStream requests;
    private final DataInputStream replies;

    InstrumentationClient(File directory) throws IOException {
        String pid = processId();
        long began = System.nanoTime();
        process = "jvm-" + pid + "-" + Long.toHexString(began);
        // Open for reading too. Opening a FIFO only for writing blocks if it has no reader.
        try (RandomAccessFile server = new RandomAccessFile(new File(directory, "desk"), "rw")) {
            server.write(("jvm " + process + "\n").getBytes("UTF-8"));
        }
        File out = new File(directory, process + ".requests");
        while (!out.exists()) {
            if (System.nanoTime() - began > TIMEOUT_NANOS) {
                throw new IOException("etio does not answer");
            }
            LockSupport.parkNanos(200_000);
        }
        requests = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(out)));
        File in = new File(directory, process + ".replies");
        replies = new DataInputStream(new BufferedInputStream(new FileInputStream(in)));
    }

    private static String processId() throws IOException {
        File self = new File("/proc/self");
        if (self.exists()) {
            return self.getCanonicalFile().getName();
        }
        // There is no /proc on macOS. ProcessHandle exists from Java 9.
        try {
            Class<?> handle = Class.forName("java.lang.ProcessHandle");
            Object current = handle.getMethod("current").invoke(null);
            return handle.getMethod("pid").invoke(current).toString();
        } catch (ReflectiveOperationException error) {
            // This is the last resort, because it resolves the host name, which can take seconds.
            return ManagementFactory.getRuntimeMXBean().getName().split("@")[0];
        }
    }

    /**
     * Returns the rewritten class, or null if it stays unchanged. A name that begins with a dot is
     * not a class but a request of {@link MutationRunner}.
     */
    synchronized byte[] rewrite(String name, String location, byte[] bytes) throws IOException {
        byte[][] parts = {name.getBytes("UTF-8"), location.getBytes("UTF-8"), bytes};
        for (byte[] part : parts) {
            requests.writeInt(part.length);
            requests.write(part);
        }
        requests.flush();
        byte[] rewritten = new byte[replies.readInt()];
        replies.readFully(rewritten);
        return rewritten.length == 0 ? null : rewritten;
    }
}
