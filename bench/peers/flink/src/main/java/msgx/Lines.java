package msgx;

import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** Writes one file of lines for each subtask, with none of the commit steps of Flink's own file sink. */
record Lines(String pathPrefix) implements Sink<String> {
    @Override
    public SinkWriter<String> createWriter(WriterInitContext context) throws IOException {
        String path = pathPrefix + "-" + context.getTaskInfo().getIndexOfThisSubtask() + ".jsonl";
        var file = new BufferedOutputStream(new FileOutputStream(path), 1 << 20);
        return new SinkWriter<>() {
            @Override
            public void write(String line, Context ignored) throws IOException {
                file.write(line.getBytes(StandardCharsets.UTF_8));
                file.write('\n');
            }

            @Override
            public void flush(boolean endOfInput) throws IOException {
                file.flush();
                FlightJob.LAST_WRITTEN_NANOS.accumulateAndGet(System.nanoTime(), Math::max);
            }

            @Override
            public void close() throws IOException {
                file.close();
            }
        };
    }
}
