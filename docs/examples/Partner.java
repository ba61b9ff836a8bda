// A lookup, its receipt and a query. Set GATEWAY, CLIENT_ID, CLIENT_SECRET, MESSAGE_KEY and SUBJECT_ID.
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;

public class Partner {
    public static void main(String[] args) throws Exception {
        ShuzhaClient client = new ShuzhaClient(System.getenv("GATEWAY"), System.getenv("CLIENT_ID"),
            System.getenv("CLIENT_SECRET"), System.getenv("MESSAGE_KEY"));

        ObjectNode subject = ShuzhaClient.object().put("type", "resident_id").put("id", System.getenv("SUBJECT_ID"));
        JsonNode answer = client.lookUp("sci-tech-commissioner", "政策申报资格核验", subject);
        System.out.println(answer);
        System.out.println(client.checkReceipt(answer.get("receipt").asText(), subject));

        ObjectNode query = ShuzhaClient.object().put("statistic", "count").put("epsilon", "0.1");
        query.putArray("group_by").add("性别");
        System.out.println(client.call("datasets/demo-experts/queries", query));
    }
}
