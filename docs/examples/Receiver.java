// Takes webhook events and checks their signatures. Set WEBHOOK_SECRET, then, with Bouncy Castle:
// java -cp /usr/share/java/bcprov.jar Receiver.java
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.*;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import org.bouncycastle.crypto.digests.SM3Digest;
import org.bouncycastle.crypto.macs.HMac;
import org.bouncycastle.crypto.params.KeyParameter;
import org.bouncycastle.util.encoders.Hex;

public class Receiver {
    static boolean isGenuine(Headers headers, byte[] body) {
        String timestamp = headers.getFirst("Webhook-Timestamp"), given = headers.getFirst("Webhook-Signature");
        byte[] start = (headers.getFirst("Webhook-Id") + "." + timestamp + ".").getBytes(UTF_8), tag = new byte[32];
        var mac = new HMac(new SM3Digest());
        mac.init(new KeyParameter(System.getenv("WEBHOOK_SECRET").getBytes(UTF_8)));
        mac.update(start, 0, start.length);
        mac.update(body, 0, body.length);
        mac.doFinal(tag, 0);
        return given != null
            && MessageDigest.isEqual(("sm3=" + Hex.toHexString(tag)).getBytes(UTF_8), given.getBytes(UTF_8))
            && Math.abs(System.currentTimeMillis() / 1000 - Long.parseLong(timestamp)) < 300;
    }

    public static void main(String[] args) throws Exception {
        int port = Integer.parseInt(System.getenv().getOrDefault("PORT", "9000"));
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
        server.createContext("/events", exchange -> {
            byte[] body = exchange.getRequestBody().readNBytes(4096);
            boolean genuine = isGenuine(exchange.getRequestHeaders(), body);
            if (genuine) System.out.println(new String(body, UTF_8)); // Queue it here, unless you have had its id.
            exchange.sendResponseHeaders(genuine ? 204 : 401, -1);
            exchange.close();
        });
        server.start();
    }
}
