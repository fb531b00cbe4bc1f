package etio.probe;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.Collection;
import java.util.List;

/** What the probe tells etio: a line of JSON for each event. */
final class Report {
    private static final int MAX_MESSAGE_LENGTH = 4000;

    private final FileOutputStream file;

    Report(File path) throws IOException {
        file = new FileOutputStream(path, true);
    }

    void warn(String text) {
        send(quote(new StringBuilder("{\"warning\":{\"text\":"), text).append("}}"));
    }

    /** The runtime's version, and the jars of libraries that it has loaded classes from. */
    void surroundings(Collection<String> jars) {
        StringBuilder line = quote(event("surroundings").append("\"java\":"), System.getProperty("java.version"));
        line.append(",\"jars\":[");
        String separator = "";
        for (String jar : jars) {
            quote(line.append(separator), jar);
            separator = ",";
        }
        send(line.append("]}}}"));
    }

    /** The runner will run failing tests again, and accept a pass. */
    void retrying() {
        send(event("retrying").append("}}}"));
    }

    void began(Test test) {
        StringBuilder line = event("began").append("\"number\":").append(test.number);
        send(quote(line.append(",\"id\":"), test.id).append("}}}"));
    }

    void ended(Test test, String outcome, Throwable failure, StackTraceElement[] stack) {
        StringBuilder line = event("ended").append("\"number\":").append(test.number);
        quote(line.append(",\"outcome\":"), outcome);
        if (failure != null) {
            quote(line.append(",\"kind\":"), failure.getClass().getName());
            quote(line.append(",\"message\":"), messageOf(failure));
        }
        line.append(",\"stack\":[");
        for (int at = 0; at < stack.length; at++) {
            quote(line.append(at == 0 ? "[" : ",["), stack[at].getClassName());
            quote(line.append(','), stack[at].getMethodName());
            line.append(',').append(Math.max(0, stack[at].getLineNumber())).append(']');
        }
        send(traces(line.append("],"), test.cursors()));
    }

    /** What ran for no one test: for a test class, a class's initializer, or the whole process. */
    void shared(String kind, String name, List<Cursor> cursors) {
        send(traces(quote(event(kind).append("\"name\":"), name).append(','), cursors));
    }

    /** {@code change} is a JSON object, and {@code sign} one or null. */
    void tried(String test, String change, String sign) {
        StringBuilder line = quote(new StringBuilder("{\"tried\":{\"test\":"), test);
        send(line.append(",\"failure\":").append(sign).append(',').append(change.substring(1)).append('}'));
    }

    /** What tells a failure from another: its text, and how far the test got. */
    static String sign(Throwable failure, String testClass) {
        if (failure == null) {
            return "null";
        }
        int reached = 1;
        for (StackTraceElement frame : failure.getStackTrace()) {
            reached = frame.getClassName().startsWith(testClass) ? Math.max(1, frame.getLineNumber()) : reached;
        }
        String text = failure.getClass().getName() + ": " + messageOf(failure);
        return quote(new StringBuilder("{\"text\":"), text) + ",\"line\":" + reached + "}";
    }

    private static String messageOf(Throwable failure) {
        try {
            String message = failure.getMessage();
            return message == null ? "" : message.substring(0, Math.min(message.length(), MAX_MESSAGE_LENGTH));
        } catch (RuntimeException broken) {
            return "";
        }
    }

    private static StringBuilder event(String kind) {
        return new StringBuilder("{\"jvm\":{\"").append(kind).append("\":{");
    }

    private static StringBuilder traces(StringBuilder line, List<Cursor> cursors) {
        line.append("\"traces\":[");
        for (int at = 0; at < cursors.size(); at++) {
            cursors.get(at).write(line.append(at == 0 ? "" : ","));
        }
        return line.append("]}}}");
    }

    static StringBuilder quote(StringBuilder line, String text) {
        line.append('"');
        for (int at = 0; at < text.length(); ) {
            int letter = text.codePointAt(at);
            at += Character.charCount(letter);
            if (letter < ' ' || letter == '"' || letter == '\\') {
                line.append("\\u").append(Integer.toHexString(0x10000 + letter).substring(1));
            } else {
                // Encoding turns half a surrogate pair into a question mark.
                line.appendCodePoint(letter);
            }
        }
        return line.append('"');
    }

    synchronized void send(StringBuilder line) {
        try {
            file.write(line.append('\n').toString().getBytes("UTF-8"));
        } catch (IOException full) {
            // etio sees that the line is cut off. The test must not.
        }
    }
}
