package etio.probe;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.Collection;
import java.util.List;

/** Writes the events that the probe sends to etio, as one line of JSON each. */
final class Report {
    private static final int MAX_MESSAGE_LENGTH = 4000;

    private final FileOutputStream file;

    Report(File path) throws IOException {
        file = new FileOutputStream(path, true);
    }

    void warn(String text) {
        send(quote(new StringBuilder("{\"warning\":{\"text\":"), text).append("}}"));
    }

    /** Reports the Java version, and the library jars from which classes were loaded. */
    void environment(Collection<String> jars) {
        StringBuilder line = quote(
                event("versions").append("\"java\":"), System.getProperty("java.version"));
        line.append(",\"jars\":[");
        String separator = "";
        for (String jar : jars) {
            quote(line.append(separator), jar);
            separator = ",";
        }
        send(line.append("]}}}"));
    }

    /** Reports that the runner retries failing tests, and accepts a later pass. */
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
        for (int index = 0; index < stack.length; index++) {
            quote(line.append(index == 0 ? "[" : ",["), stack[index].getClassName());
            quote(line.append(','), stack[index].getMethodName());
            line.append(',').append(Math.max(0, stack[index].getLineNumber())).append(']');
        }
        send(traces(line.append("],"), test.takeRecorders()));
    }

    /**
     * Reports coverage that belongs to no single test, but to a test class, a class initializer or
     * the whole process.
     */
    void shared(String kind, String name, List<ThreadRecorder> recorders) {
        send(traces(quote(event(kind).append("\"name\":"), name).append(','), recorders));
    }

    /**
     * Reports the result of a mutant. {@code mutation} is a JSON object, and {@code signature} is a
     * JSON object or "null".
     */
    void mutantResult(String test, String mutation, String signature) {
        StringBuilder line = quote(new StringBuilder("{\"tried\":{\"test\":"), test);
        send(line.append(",\"failure\":")
                        .append(signature)
                        .append(',')
                        .append(mutation.substring(1))
                        .append('}'));
    }

    /** The signature of a failure as JSON: its text, and the line that the test reached. */
    static String signature(Throwable failure, String testClass) {
        if (failure == null) {
            return "null";
        }
        int reached = 1;
        for (StackTraceElement frame : failure.getStackTrace()) {
            if (frame.getClassName().startsWith(testClass)) {
                reached = Math.max(1, frame.getLineNumber());
            }
        }
        String text = failure.getClass().getName() + ": " + messageOf(failure);
        return quote(new StringBuilder("{\"text\":"), text) + ",\"line\":" + reached + "}";
    }

    private static String messageOf(Throwable failure) {
        try {
            String message = failure.getMessage();
            return message == null
                    ? ""
                    : message.substring(0, Math.min(message.length(), MAX_MESSAGE_LENGTH));
        } catch (RuntimeException error) {
            return "";
        }
    }

    private static StringBuilder event(String kind) {
        return new StringBuilder("{\"jvm\":{\"").append(kind).append("\":{");
    }

    private static StringBuilder traces(StringBuilder line, List<ThreadRecorder> recorders) {
        line.append("\"traces\":[");
        for (int index = 0; index < recorders.size(); index++) {
            recorders.get(index).write(line.append(index == 0 ? "" : ","));
        }
        return line.append("]}}}");
    }

    static StringBuilder quote(StringBuilder line, String text) {
        line.append('"');
        for (int index = 0; index < text.length(); ) {
            int codePoint = text.codePointAt(index);
            index += Character.charCount(codePoint);
            if (codePoint < ' ' || codePoint == '"' || codePoint == '\\') {
                line.append("\\u").append(Integer.toHexString(0x10000 + codePoint).substring(1));
            } else {
                // A lone surrogate needs no care: the UTF-8 encoder replaces it with a question
                // mark.
                line.appendCodePoint(codePoint);
            }
        }
        return line.append('"');
    }

    synchronized void send(StringBuilder line) {
        try {
            file.write(line.append('\n').toString().getBytes("UTF-8"));
        } catch (IOException error) {
            // etio detects a truncated line. The test must not fail because of it.
        }
    }
}
