package msgx;

import msgx.FlightJob.Update;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** Keeps a flight's fields, and emits the flight once for each window in which it was updated. */
final class KeepFlight extends KeyedProcessFunction<String, Update, String> {
    /** The default `flush-period` of msgx. */
    private static final long WINDOW_SECONDS = 3;

    private transient MapState<String, Field> fields;
    private transient ValueState<Long> openWindow;

    /** Parallel readers lose the feed's order, so a field remembers which row wrote it. */
    public static final class Field {
        public long row;
        public String value;
    }

    @Override
    public void open(OpenContext context) {
        fields = getRuntimeContext().getMapState(new MapStateDescriptor<>("fields", String.class, Field.class));
        openWindow = getRuntimeContext().getState(new ValueStateDescriptor<>("window", Long.class));
    }

    @Override
    public void processElement(Update update, Context context, Collector<String> out) throws Exception {
        // The flight's next update closes its window, which is cheaper than a timer. The end of input closes the last.
        long window = update.receivedSeconds / WINDOW_SECONDS;
        if (openWindow.value() == null) {
            context.timerService().registerEventTimeTimer(Long.MAX_VALUE);
        } else if (openWindow.value() != window) {
            out.collect(record(update.flightId));
        }
        openWindow.update(window);

        for (int index = 0; index < update.names.length; index++) {
            Field held = fields.get(update.names[index]);
            if (held == null || held.row <= update.row) {
                var field = new Field();
                field.row = update.row;
                field.value = update.values[index];
                fields.put(update.names[index], field);
            }
        }
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<String> out) throws Exception {
        out.collect(record(context.getCurrentKey()));
    }

    private String record(String flightId) throws Exception {
        var json = new StringBuilder(2048).append("{\"flight_id\":\"").append(flightId).append("\",\"fields\":{");
        for (var field : fields.entries()) {
            json.append('"').append(field.getKey()).append("\":").append(field.getValue().value).append(',');
        }
        json.setCharAt(json.length() - 1, '}');
        return json.append('}').toString();
    }
}
