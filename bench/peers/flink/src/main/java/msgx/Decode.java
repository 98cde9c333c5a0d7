package msgx;

import com.fasterxml.aalto.stax.InputFactoryImpl;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.io.StringReader;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import msgx.FlightJob.Message;
import msgx.FlightJob.Update;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.util.Collector;

/** Turns a row of the feed into a message, and drops one whose XML is not well-formed. */
final class Decode implements FlatMapFunction<String, Message> {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final XMLInputFactory XML = new InputFactoryImpl();

    private boolean hasBegun;

    @Override
    public void flatMap(String line, Collector<Message> out) throws IOException {
        if (!hasBegun) {
            hasBegun = true;
            FlightJob.FIRST_READ_NANOS.accumulateAndGet(System.nanoTime(), Math::min);
        }
        JsonNode row = JSON.readTree(line);
        String xml = row.get("xml").asText();
        JsonNode body;
        try {
            XMLStreamReader reader = XML.createXMLStreamReader(new StringReader(xml));
            reader.nextTag();
            body = element(reader);
            reader.close();
        } catch (XMLStreamException malformed) {
            return;
        }

        long id = row.get("id").asLong();
        long received = Instant.parse(row.get("received").asText()).getEpochSecond();
        List<Update> updates = new ArrayList<>();
        JsonNode flights = body.has("FLOP") ? body.get("FLOP") : body.path("SCHD").path("FLTR");
        for (JsonNode flight : flights.isArray() ? flights : List.of(flights)) {
            if (flight.has("FLID")) {
                updates.add(update(flight, id, received));
            }
        }

        JsonNode meta = body.path("META");
        var message = new Message();
        message.identity = meta.path("SNDR").asText() + meta.path("TYPE").asText() + meta.path("STYP").asText()
                + meta.path("SEQN").asText() + '/' + xml.hashCode();
        message.json = "{\"id\":" + id + ",\"body\":" + JSON.writeValueAsString(body) + "}";
        message.updates = updates.toArray(Update[]::new);
        out.collect(message);
    }

    private static Update update(JsonNode flight, long row, long receivedSeconds) throws IOException {
        var update = new Update();
        update.flightId = flight.get("FLID").asText();
        update.row = row;
        update.receivedSeconds = receivedSeconds;
        update.names = new String[flight.size()];
        update.values = new String[flight.size()];
        int index = 0;
        for (var field : flight.properties()) {
            update.names[index] = field.getKey();
            update.values[index++] = JSON.writeValueAsString(field.getValue());
        }
        return update;
    }

    /** The element that the reader has just opened: its text, or an object of its attributes and children. */
    private static JsonNode element(XMLStreamReader reader) throws XMLStreamException {
        ObjectNode object = reader.getAttributeCount() == 0 ? null : JSON.createObjectNode();
        for (int index = 0; index < reader.getAttributeCount(); index++) {
            object.put(reader.getAttributeLocalName(index), reader.getAttributeValue(index));
        }
        String text = "";
        for (int event = reader.next(); event != XMLStreamConstants.END_ELEMENT; event = reader.next()) {
            if (event == XMLStreamConstants.START_ELEMENT) {
                object = object == null ? JSON.createObjectNode() : object;
                add(object, reader.getLocalName(), element(reader));
            } else if (reader.isCharacters() && !reader.isWhiteSpace() || event == XMLStreamConstants.CDATA) {
                text = text.concat(reader.getText());
            }
        }
        if (object == null) {
            return TextNode.valueOf(text);
        }
        return text.isEmpty() ? object : object.put("text", text);
    }

    private static void add(ObjectNode parent, String name, JsonNode child) {
        JsonNode earlier = parent.putIfAbsent(name, child);
        if (earlier instanceof ArrayNode siblings) {
            siblings.add(child);
        } else if (earlier != null) {
            parent.putArray(name).add(earlier).add(child);
        }
    }
}
