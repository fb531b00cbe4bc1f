package relayed;

/** The reflection is in a plug-in of the library. */
public class Relayed {
    static class Row {
        public int getSize() { return 1; } // reflection
    }

    public static void main(String[] words) throws Exception {
        framework.Framework.Engine.write(words[0], new Row());
    }
}
