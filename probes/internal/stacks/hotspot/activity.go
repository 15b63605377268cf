package hotspot

import (
	"slices"
	"strings"

	"podtriage/probes/record"
)

// waitFrames is how many of the innermost frames may say what a thread waits for.
const waitFrames = 12

// idleFunctions wait for work or for a client. Each is a prefix.
var idleFunctions = []string{
	"java.util.concurrent.ThreadPoolExecutor.getTask",
	"java.util.concurrent.ForkJoinPool.awaitWork",
	"java.lang.ref.Reference.waitForReferencePendingList",
	"java.lang.ref.ReferenceQueue.remove",
	"java.net.ServerSocket.accept",
	"sun.nio.ch.ServerSocketChannelImpl.accept",
	"sun.nio.ch.SelectorImpl.select",
	"io.netty.channel.epoll.Native.epollWait",
	"org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask",
	"org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.idleJobPoll",
}

// networkFunctions wait for a peer. The last three wait for a future, while another thread reads the connection.
var networkFunctions = []string{
	"java.net.SocketInputStream.", "java.net.SocketOutputStream.", "java.net.Socket.connect", "java.net.Socket$Socket",
	"java.net.InetAddress.getAllByName",
	"sun.nio.ch.NioSocketImpl.", "sun.nio.ch.SocketChannelImpl.",
	"jdk.internal.net.http.HttpClientImpl.send",
	"io.grpc.stub.ClientCalls.blockingUnaryCall",
	"okhttp3.internal.http2.Http2Stream.waitForIo",
}

// activity is empty in native code of which only the kernel can say whether it waits.
func (t *javaThread) activity() record.Activity {
	switch {
	case strings.HasPrefix(t.state, "BLOCKED"):
		return record.ActivityLock
	case t.state == "RUNNABLE" && t.Frames[0].File != "":
		return record.ActivityRunning
	case t.isIn(idleFunctions):
		return record.ActivityIdle
	case strings.HasPrefix(t.blocker, "java.util.concurrent.locks.") && !strings.HasSuffix(t.blocker, "$ConditionObject"):
		return record.ActivityLock
	case t.state == "TIMED_WAITING (sleeping)", t.state == "TIMED_WAITING (parking)" && t.blocker == "":
		return record.ActivitySleep
	case t.isIn(networkFunctions):
		return record.ActivityNetwork
	case strings.Contains(t.state, "WAITING"):
		return record.ActivityPool
	}
	return ""
}

func (t *javaThread) isIn(prefixes []string) bool {
	return slices.ContainsFunc(t.Frames[:min(len(t.Frames), waitFrames)], func(frame record.Frame) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) })
	})
}
