import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;

/** A web server that keeps so many MiB of entries, or "all" that fit. Each search makes garbage. */
public class Catalogue {
  record Entry(Entry next, long price) {}

  static final int ENTRIES_PER_MIB = (1 << 20) / 24;
  static Entry entries;
  static volatile byte[] page;

  public static void main(String[] args) throws IOException {
    var server = HttpServer.create(new InetSocketAddress(8080), 1024);
    server.createContext("/", exchange -> {
      for (int i = 0; i < 8000 && exchange.getRequestURI().getPath().equals("/search"); i++) {
        page = new byte[2048];
      }
      exchange.sendResponseHeaders(200, -1);
      exchange.close();
    });
    load(args[0].equals("all") ? Long.MAX_VALUE : Long.parseLong(args[0]) * ENTRIES_PER_MIB);
    server.start();
  }

  static void load(long count) {
    try {
      for (long i = 0; i < count; i++) {
        entries = new Entry(entries, i);
      }
    } catch (OutOfMemoryError full) {
      for (int i = 0; i < 2 * ENTRIES_PER_MIB; i++) {
        entries = entries.next();
      }
    }
  }
}
