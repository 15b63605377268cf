import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Has threads that wait or compute in known methods ("busy"), or as many deep threads as its argument says. */
public class Planted {
  interface Task {
    void run() throws Exception;
  }

  static volatile long sink;

  public static void main(String[] args) throws Exception {
    if (args[0].equals("busy")) {
      plant();
    } else {
      for (int i = Integer.parseInt(args[0]); i > 0; i--) {
        start(() -> descend(30));
      }
    }
    System.out.println("ready");
    Thread.sleep(3_600_000);
  }

  static void start(Task task) {
    new Thread(() -> {
      try {
        task.run();
      } catch (Exception e) {
        e.printStackTrace();
      }
    }).start();
  }

  static void plant() throws Exception {
    Object left = new Object(), right = new Object();
    Lock first = new ReentrantLock(), second = new ReentrantLock();
    var allHoldOne = new CyclicBarrier(4);
    var silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    ((ThreadPoolExecutor) Executors.newFixedThreadPool(1)).prestartAllCoreThreads();
    start(() -> compute());
    start(() -> backOff());
    start(() -> callPeer(silent));
    start(() -> takeFromPool());
    start(() -> awaitNotice());
    start(() -> transfer(left, right, allHoldOne));
    start(() -> transfer(right, left, allHoldOne));
    start(() -> reserve(first, second, allHoldOne));
    start(() -> reserve(second, first, allHoldOne));
  }

  static void compute() {
    while (true) sink++;
  }

  static void backOff() throws Exception {
    Thread.sleep(3_600_000); // backOff waits here
  }

  static void callPeer(ServerSocket peer) throws Exception {
    new Socket(peer.getInetAddress(), peer.getLocalPort()).getInputStream().read(); // callPeer waits here
    peer.close();
  }

  static void takeFromPool() throws Exception {
    new ArrayBlockingQueue<Object>(1).take(); // takeFromPool waits here
  }

  static void awaitNotice() throws Exception {
    Object notice = new Object();
    synchronized (notice) {
      notice.wait(); // awaitNotice waits here
    }
  }

  static void transfer(Object from, Object to, CyclicBarrier allHoldOne) throws Exception {
    synchronized (from) {
      allHoldOne.await();
      synchronized (to) { sink++; } // transfer waits here
    }
  }

  static void reserve(Lock from, Lock to, CyclicBarrier allHoldOne) throws Exception {
    from.lock();
    allHoldOne.await();
    to.lock(); // reserve waits here
  }

  static void descend(int depth) throws Exception {
    if (depth > 0) descend(depth - 1);
    backOff();
  }
}
