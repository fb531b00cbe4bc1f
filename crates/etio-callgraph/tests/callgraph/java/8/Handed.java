import java.beans.PropertyChangeSupport;
import java.nio.channels.*;
import javax.swing.DefaultButtonModel;

/** Tests objects that are passed to one summarised method and returned by another. */
public class Handed {
    interface Item { void use(); }
    static class Button extends DefaultButtonModel { void press() {} }
    static class Attached implements Item { public void use() {} }
    static class Kept implements Item { public void use() {} }
    static class Value { void use() {} }

    public static void main(String[] arguments) throws Exception {
        Button button = new Button();
        button.addChangeListener(event ->
            ((Button) event.getSource()).press()); // -> Button.press
        button.setArmed(true);

        new Kept();
        Selector selector = Selector.open();
        Pipe.open().source().configureBlocking(false).register(selector, SelectionKey.OP_READ, new Attached());
        for (SelectionKey key : selector.keys()) ((Item) key.attachment()).use(); // -> Attached.use

        PropertyChangeSupport support = new PropertyChangeSupport("");
        support.addPropertyChangeListener(event ->
            ((Value) event.getNewValue()).use()); // -> Value.use
        support.firePropertyChange("", null, new Value());
    }
}
