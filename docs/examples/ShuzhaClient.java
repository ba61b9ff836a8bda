// Shuzha's client for Java 8 and later. It needs Jackson (jackson-databind) and Bouncy Castle (bcprov).
// One instance serves many threads. docs/guides/partner.md states the scheme of signatures.
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.bouncycastle.crypto.InvalidCipherTextException;
import org.bouncycastle.crypto.digests.SM3Digest;
import org.bouncycastle.crypto.engines.SM4Engine;
import org.bouncycastle.crypto.macs.HMac;
import org.bouncycastle.crypto.modes.GCMBlockCipher;
import org.bouncycastle.crypto.params.AEADParameters;
import org.bouncycastle.crypto.params.KeyParameter;
import org.bouncycastle.util.encoders.Hex;
import org.bouncycastle.util.io.Streams;

public class ShuzhaClient {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final SecureRandom RANDOM = new SecureRandom();

    /** Whether a signed call is encrypted too. */
    public boolean encrypt = true;
    /** For an exchange platform: the credit code of the department that it relays for. */
    public String endDepartment;
    /** How long to wait for one answer, and how long to go on trying through an outage or a limit. */
    public int timeoutMillis = 60_000, patienceMillis = 60_000;

    private final String root, clientId, clientSecret;
    private final byte[] messageKey;
    private String token;

    /** The gateway said no. Never take it for "does not hold". */
    public static class Refusal extends IOException {
        public final int status;
        public final String code;
        final long retryMillis;

        Refusal(int status, String code, String detail, long retryMillis) {
            super(detail + " [" + code + "]");
            this.status = status;
            this.code = code;
            this.retryMillis = retryMillis;
        }
    }

    /** With a null message key, calls bear a token alone. */
    public ShuzhaClient(String url, String clientId, String clientSecret, String messageKey) {
        if (!url.matches("https://.+|http://(localhost|127\\.0\\.0\\.1|\\[::1\\])(:\\d+)?(/.*)?"))
            throw new IllegalArgumentException("The gateway's address must be https, or http on this machine.");
        this.root = url.replaceAll("/+$", "") + "/api/v1/";
        this.clientId = clientId;
        this.clientSecret = clientSecret;
        this.messageKey = messageKey == null || messageKey.isEmpty() ? null : Hex.decode(messageKey);
    }

    public static ObjectNode object() {
        return JSON.createObjectNode();
    }

    /** "holds" is the answer. Store its "receipt" with the decision that rests on it. */
    public JsonNode lookUp(String credential, String purpose, JsonNode subject) throws IOException {
        return call("lookups", object().put("credential", credential).put("purpose", purpose).set("subject", subject));
    }

    /** What that lookup was told and, with a subject, whether it was about them. */
    public JsonNode checkReceipt(String receipt, JsonNode subject) throws IOException {
        ObjectNode body = object().put("receipt", receipt);
        return call("receipts/check", subject == null ? body : body.set("subject", subject));
    }

    /** Any JSON call of the API; a POST if there is a body. Sent again, it is not charged again. */
    public JsonNode call(String path, Object body) throws IOException {
        return call(path, body, null);
    }

    /** With the token of the signed-in person for whom a business system submits a request. */
    public JsonNode call(String path, Object body, String userToken) throws IOException {
        byte[] sent = body == null ? null : JSON.writeValueAsBytes(body);
        return JSON.readTree(authorized(path, sent, "application/json", userToken));
    }

    public byte[] download(String path) throws IOException {
        return authorized(path, null, "application/json", null);
    }

    /** Sends a file under this name, as the form's "file". */
    public JsonNode upload(String path, String name, byte[] content, Map<String, String> fields) throws IOException {
        String boundary = UUID.randomUUID().toString();
        String part = "--" + boundary + "\r\nContent-Disposition: form-data; name=";
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        for (Map.Entry<String, String> field : fields.entrySet())
            body.write((part + '"' + field.getKey() + "\"\r\n\r\n" + field.getValue() + "\r\n").getBytes(UTF_8));
        String spelled = URLEncoder.encode(name, "UTF-8").replace("+", "%20");
        body.write((part + "\"file\"; filename*=UTF-8''" + spelled + "\r\n\r\n").getBytes(UTF_8));
        body.write(content);
        body.write(("\r\n--" + boundary + "--\r\n").getBytes(UTF_8));
        return JSON.readTree(authorized(path, body.toByteArray(), "multipart/form-data; boundary=" + boundary, null));
    }

    private synchronized String token(String refused) throws IOException {
        if (token == null || token.equals(refused)) {
            ObjectNode body = object().put("grant_type", "client_credentials");
            body.put("client_id", clientId).put("client_secret", clientSecret);
            Map<String, String> headers = new HashMap<>();
            headers.put("Content-Type", "application/json");
            byte[] answer = persist("oauth/token", JSON.writeValueAsBytes(body), headers);
            token = JSON.readTree(answer).path("access_token").asText();
        }
        return token;
    }

    private byte[] authorized(String path, byte[] body, String type, String userToken) throws IOException {
        String used = token(null);
        Map<String, String> headers = new HashMap<>();
        headers.put("Authorization", "Bearer " + used);
        headers.put("Content-Type", type);
        headers.put("Idempotency-Key", UUID.randomUUID().toString());
        if (endDepartment != null) headers.put("X-End-Department", endDepartment);
        if (userToken != null) headers.put("X-User-Token", userToken);
        try {
            return persist(path, body, headers);
        } catch (Refusal refusal) {
            if (!refusal.code.equals("invalid_token")) throw refusal;
        }
        headers.put("Authorization", "Bearer " + token(used));
        return persist(path, body, headers);
    }

    private byte[] persist(String path, byte[] body, Map<String, String> headers) throws IOException {
        long giveUpAt = System.currentTimeMillis() + patienceMillis;
        for (long backoff = 250; ; backoff = Math.min(2 * backoff, 15_000)) {
            long pause = backoff;
            try {
                return send(path, body, new HashMap<>(headers));
            } catch (IOException failure) {
                if (failure instanceof Refusal) {
                    Refusal refusal = (Refusal) failure;
                    // A proxy that sends a call twice gets the second refused as a replay.
                    boolean passing = Arrays.asList(429, 502, 503, 504).contains(refusal.status);
                    if (!passing && !refusal.code.equals("replayed_request")) throw refusal;
                    pause = Math.max(pause, refusal.retryMillis);
                }
                if (System.currentTimeMillis() + pause > giveUpAt) throw failure;
            }
            try {
                Thread.sleep(pause);
            } catch (InterruptedException interrupted) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException();
            }
        }
    }

    private byte[] send(String path, byte[] body, Map<String, String> headers) throws IOException {
        String method = body == null ? "GET" : "POST";
        URI target = URI.create(URI.create(path).toASCIIString());
        Signer signer = null;
        if (messageKey != null && headers.containsKey("Authorization")) {
            signer = new Signer(messageKey, encrypt, Hex.toHexString(random(16)));
            long now = System.currentTimeMillis() / 1000;
            body = signer.seal(method, target, headers, body == null ? new byte[0] : body, now, random(12));
        }
        HttpURLConnection http = (HttpURLConnection) URI.create(root + target).toURL().openConnection();
        http.setInstanceFollowRedirects(false); // A redirect would take the token elsewhere.
        http.setConnectTimeout(10_000);
        http.setReadTimeout(timeoutMillis);
        headers.forEach(http::setRequestProperty);
        if (method.equals("POST")) {
            http.setDoOutput(true);
            try (OutputStream out = http.getOutputStream()) {
                out.write(body);
            }
        }
        int status = http.getResponseCode();
        byte[] content;
        try (InputStream in = status < 400 ? http.getInputStream() : http.getErrorStream()) {
            content = in == null ? new byte[0] : Streams.readAll(in);
        }
        if (signer != null) content = signer.open(status, http.getHeaderField("X-Shuzha-Signature"), content);
        if (status < 300) return content;
        JsonNode problem = String.valueOf(http.getContentType()).contains("json") ? JSON.readTree(content) : object();
        throw new Refusal(status, problem.path("code").asText(problem.path("error").asText()),
            problem.path("detail").asText("HTTP " + status), 1000L * http.getHeaderFieldInt("Retry-After", 0));
    }

    private static byte[] random(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    /** Signs and encrypts one call, and opens its answer. */
    static class Signer {
        private final byte[] signingKey, cipherKey;
        private final boolean encrypt;
        private final String nonce;
        private String signature;

        Signer(byte[] messageKey, boolean encrypt, String nonce) {
            this.signingKey = mac(messageKey, "signing");
            this.cipherKey = Arrays.copyOf(mac(messageKey, "encryption"), 16);
            this.encrypt = encrypt;
            this.nonce = nonce;
        }

        /** Adds to the headers, and returns the body to send. */
        byte[] seal(String method, URI target, Map<String, String> headers, byte[] body, long now, byte[] iv)
                throws Refusal {
            if (encrypt && body.length > 0) body = org.bouncycastle.util.Arrays.concatenate(iv, gcm(true, iv, body));
            String tokens = headers.get("Authorization").substring("Bearer ".length())
                + " " + headers.getOrDefault("X-User-Token", "");
            signature = sign(body, String.valueOf(now), method, target.getPath(),
                target.getRawQuery() == null ? "" : target.getRawQuery(), tokens.trim(),
                headers.getOrDefault("X-End-Department", ""), headers.getOrDefault("Idempotency-Key", ""),
                body.length > 0 ? headers.get("Content-Type") : "", encrypt ? "SM4-GCM" : "");
            headers.put("X-Shuzha-Timestamp", String.valueOf(now));
            headers.put("X-Shuzha-Nonce", nonce);
            headers.put("X-Shuzha-Signature", signature);
            if (encrypt) headers.put("X-Shuzha-Encryption", "SM4-GCM");
            return body;
        }

        /** A refusal is unsigned if it came before the gateway knew the caller. An answer never is. */
        byte[] open(int status, String given, byte[] body) throws Refusal {
            if (given == null && status >= 400) return body;
            byte[] expected = sign(body, signature, String.valueOf(status)).getBytes(UTF_8);
            if (given == null || !MessageDigest.isEqual(expected, given.getBytes(UTF_8))) throw forged();
            if (!encrypt || body.length == 0) return body;
            return gcm(false, Arrays.copyOf(body, 12), Arrays.copyOfRange(body, 12, body.length));
        }

        private static Refusal forged() {
            return new Refusal(0, "forged_response", "The answer does not bear the gateway's signature.", 0);
        }

        private String sign(byte[] body, String... lines) {
            SM3Digest sm3 = new SM3Digest();
            byte[] digest = new byte[32];
            sm3.update(body, 0, body.length);
            sm3.doFinal(digest, 0);
            String text = String.join("\n", "SHUZHA1-HMAC-SM3", nonce, String.join("\n", lines), Hex.toHexString(digest));
            return Hex.toHexString(mac(signingKey, text));
        }

        private static byte[] mac(byte[] key, String text) {
            HMac hmac = new HMac(new SM3Digest());
            byte[] message = text.getBytes(UTF_8), result = new byte[32];
            hmac.init(new KeyParameter(key));
            hmac.update(message, 0, message.length);
            hmac.doFinal(result, 0);
            return result;
        }

        private byte[] gcm(boolean request, byte[] iv, byte[] input) throws Refusal {
            GCMBlockCipher cipher = new GCMBlockCipher(new SM4Engine());
            byte[] associated = ((request ? "request\n" : "response\n") + nonce).getBytes(UTF_8);
            cipher.init(request, new AEADParameters(new KeyParameter(cipherKey), 128, iv, associated));
            byte[] output = new byte[cipher.getOutputSize(input.length)];
            try {
                cipher.doFinal(output, cipher.processBytes(input, 0, input.length, output, 0));
            } catch (InvalidCipherTextException changed) {
                throw forged();
            }
            return output;
        }
    }
}
