package absent;

public class Absent {
    static class Row {
        public int getSize() { return 1; } // unseen-code
        private void unused() {} // dead
    }

    public static void main(String[] words) {
        framework.Framework.Gone.write(new Row());
    }
}
