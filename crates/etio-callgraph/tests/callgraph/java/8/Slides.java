/** The example of Zhang and Ryder. */
public class Slides {
    static class A { public String toString() { return "a"; } }
    static class B { public String toString() { return "b"; } }

    StringBuffer local = new StringBuffer();

    StringBuffer appendA() {
        return local.append(new A()); // => A.toString
    }

    StringBuffer appendB() {
        return local.append(new B()); // => B.toString
    }

    public static void main(String[] arguments) {
        Slides slides = new Slides();
        slides.appendA();
        slides.appendB();
    }
}
