// Runs ShuzhaClient over the published vectors, and then over what Partner.java leaves out.
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import org.bouncycastle.util.encoders.Hex;

public class Checks {
    public static void main(String[] args) throws Exception {
        Partner.main(args);
        JsonNode vectors = new ObjectMapper().readTree(new File(args[0]));
        for (JsonNode each : vectors.get("cases")) {
            JsonNode request = each.get("request"), response = each.get("response");
            ShuzhaClient.Signer signer = new ShuzhaClient.Signer(
                bytes(vectors, "message_key"), each.get("encrypt").asBoolean(), each.get("nonce").asText());
            Map<String, String> headers = new HashMap<>();
            request.get("headers").fields().forEachRemaining(h -> headers.put(h.getKey(), h.getValue().asText()));
            byte[] sent = signer.seal(request.get("method").asText(), URI.create(request.get("target").asText()),
                headers, request.get("body").asText().getBytes(UTF_8), each.get("timestamp").asLong(),
                bytes(request, "iv"));
            String signature = response.get("signature").asText();
            byte[] opened = signer.open(response.get("status").asInt(), signature, bytes(response, "sent"));
            String forged = "accepted";
            try {
                signer.open(201, signature, bytes(response, "sent"));
            } catch (ShuzhaClient.Refusal refusal) {
                forged = refusal.code;
            }
            System.out.println(ShuzhaClient.object().arrayNode().add(Hex.toHexString(sent))
                .add(headers.get("X-Shuzha-Signature")).add(new String(opened, UTF_8)).add(forged));
        }

        ShuzhaClient client = new ShuzhaClient(System.getenv("GATEWAY"), System.getenv("CLIENT_ID"),
            System.getenv("CLIENT_SECRET"), System.getenv("MESSAGE_KEY"));
        client.call("auth/logout", ShuzhaClient.object());
        System.out.println(client.call("catalogue?q=专家", null, "signed-too"));
        Map<String, String> terms = new HashMap<>();
        terms.put("credential", "sci-tech-commissioner");
        terms.put("purpose", "政策申报资格核验");
        byte[] file = ("身份证号\n" + System.getenv("SUBJECT_ID")).getBytes(UTF_8);
        System.out.println(client.upload("bulk-lookups", "名单 1.csv", file, terms));
        try {
            client.download("datasets/nothing/dummy");
        } catch (ShuzhaClient.Refusal refusal) {
            System.out.println(ShuzhaClient.object().put("code", refusal.code));
        }
    }

    static byte[] bytes(JsonNode node, String name) {
        return Hex.decode(node.get(name).asText());
    }
}
