// A lookup, a batch and a query. Set API, CLIENT_ID, CLIENT_SECRET and SUBJECT_ID, then:
// java -Dfile.encoding=UTF-8 Partner.java
// In a real system, read and write the JSON with a library.
import java.net.URI;
import java.net.http.*;
import java.time.Duration;
import java.util.Base64;

public class Partner {
    static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    static String post(String path, String authorization, String type, String body) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(System.getenv("API") + "/" + path))
            .header("Authorization", authorization).header("Content-Type", type).timeout(Duration.ofSeconds(30))
            .POST(HttpRequest.BodyPublishers.ofString(body)).build();
        var response = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
        if (response.statusCode() >= 400) throw new IllegalStateException(response.body());
        return response.body();
    }

    public static void main(String[] args) throws Exception {
        var credentials = System.getenv("CLIENT_ID") + ":" + System.getenv("CLIENT_SECRET");
        var token = post("oauth/token", "Basic " + Base64.getEncoder().encodeToString(credentials.getBytes()),
            "application/x-www-form-urlencoded", "grant_type=client_credentials");
        var bearer = "Bearer " + token.replaceFirst(".*\"access_token\":\"([^\"]+)\".*", "$1");

        var terms = "\"credential\": \"sci-tech-commissioner\", \"purpose\": \"政策申报资格核验\"";
        var subject = "{\"type\": \"resident_id\", \"id\": \"" + System.getenv("SUBJECT_ID") + "\"}";
        var json = "application/json";
        System.out.println(post("lookups", bearer, json, "{" + terms + ", \"subject\": " + subject + "}"));
        System.out.println(post("lookups/batch", bearer, json, "{" + terms + ", \"subjects\": [" + subject + "]}"));
        System.out.println(post("datasets/demo-experts/queries", bearer, json,
            "{\"statistic\": \"count\", \"group_by\": [\"性别\"], \"epsilon\": \"0.1\"}"));
    }
}
