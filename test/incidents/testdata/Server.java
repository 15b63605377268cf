import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A web server with as many worker threads as its argument says, and two database connections. */
public class Server {
  static final BlockingQueue<Socket> pool = new ArrayBlockingQueue<>(2);
  static final Object[] accounts = {new Object(), new Object()};
  static final Semaphore reports = new Semaphore(1, true);
  static final AtomicInteger transfers = new AtomicInteger();
  static long digest;

  public static void main(String[] args) throws IOException {
    while (pool.remainingCapacity() > 0) {
      pool.add(new Socket(System.getenv("PEER"), 7001));
    }
    var workers = (ThreadPoolExecutor) Executors.newFixedThreadPool(Integer.parseInt(args[0]));
    workers.prestartAllCoreThreads();
    var server = HttpServer.create(new InetSocketAddress(8080), 1024);
    server.setExecutor(workers);
    server.createContext("/", Server::handle);
    server.start();
  }

  static void handle(HttpExchange exchange) throws IOException {
    String[] path = exchange.getRequestURI().getPath().split("/");
    int status = 200;
    try {
      for (int i = 1; i < path.length; i += 2) {
        switch (path[i]) {
          case "query": query(path[i + 1]); break;
          case "transfer": transfer(); break;
          case "report": report(Long.parseLong(path[i + 1])); break;
          case "compute": compute(Long.parseLong(path[i + 1])); break;
          case "sleep": backOff(Long.parseLong(path[i + 1])); break;
          case "log": System.out.println("x".repeat(8192)); break;
        }
      }
    } catch (IOException | InterruptedException e) {
      status = 502;
    }
    exchange.sendResponseHeaders(status, -1);
    exchange.close();
  }

  static void query(String milliseconds) throws IOException, InterruptedException {
    Socket connection = pool.poll(3, TimeUnit.SECONDS);
    if (connection == null) {
      throw new IOException("no free connection");
    }
    connection.getOutputStream().write((milliseconds + "\n").getBytes());
    connection.getInputStream().readNBytes("ok\n".length());
    pool.add(connection);
  }

  static void compute(long milliseconds) {
    long end = System.nanoTime() + milliseconds * 1_000_000;
    while (System.nanoTime() < end) {
      for (int i = 0; i < 10_000; i++) digest = digest * 31 + i;
    }
  }

  static void backOff(long milliseconds) throws InterruptedException {
    Thread.sleep(milliseconds);
  }

  static void report(long milliseconds) throws InterruptedException {
    reports.acquire();
    Thread.sleep(milliseconds);
    reports.release();
  }

  /** Every other transfer takes the two locks in the opposite order. */
  static void transfer() throws InterruptedException {
    int first = transfers.getAndIncrement() % 2;
    synchronized (accounts[first]) {
      Thread.sleep(1000);
      synchronized (accounts[1 - first]) {}
    }
  }
}
