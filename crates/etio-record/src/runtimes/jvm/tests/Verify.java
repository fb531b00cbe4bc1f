import java.nio.file.Files;
import java.nio.file.Path;

/** Links each class under a directory, which has the JVM verify it. Prints the faults, then a count. */
public class Verify {
    public static void main(String[] words) throws Exception {
        Path directory = Path.of(words[0]);
        int linked = 0;
        for (Path path : Files.walk(directory).toList()) {
            String file = directory.relativize(path).toString();
            if (file.endsWith(".class") && !file.contains("-")) {
                String name = file.replace(".class", "").replace('/', '.');
                try {
                    Class.forName(name, false, Verify.class.getClassLoader()).getDeclaredFields();
                    linked++;
                } catch (VerifyError | ClassFormatError fault) {
                    System.out.println(file + ": " + fault);
                } catch (NoClassDefFoundError needsAnotherLibrary) {
                    continue;
                }
            }
        }
        System.out.println(linked);
    }
}
