package etio.probe;

public class ThreadRecorder {
    public int context;

    public boolean[] enter(int function, int lines) {
        return Probe.FLAGS;
    }
}
