package etio.probe;

public class Cursor {
    public int context;

    public boolean[] enter(int function, int lines) {
        return Probe.FLAGS;
    }
}
