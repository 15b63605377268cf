package stacks

import (
	"slices"
	"strings"

	"podtriage/probes/record"
)

const python, golang, jvm = record.RuntimePython, record.RuntimeGo, record.RuntimeJVM

// A call names functions of a library. In Python, in is a part of the file's path, and function, if set, the name
// without its class. Elsewhere, in is how the function's full name starts.
type call struct {
	runtime      record.Runtime
	in, function string
}

func matches(calls []call, runtime record.Runtime, frame record.Frame) bool {
	return slices.ContainsFunc(calls, func(c call) bool {
		if c.runtime != runtime {
			return false
		}
		if runtime != record.RuntimePython {
			return strings.HasPrefix(frame.Function, c.in)
		}
		return (c.function == "" || c.function == afterLast(frame.Function, ".")) && strings.Contains(frame.File, c.in)
	})
}

func afterLast(text, separator string) string {
	return text[strings.LastIndex(text, separator)+1:]
}

func isIn(calls []call, g record.StackGroup) bool {
	return slices.ContainsFunc(g.Frames, func(frame record.Frame) bool { return matches(calls, g.Runtime, frame) })
}

// handlers are where servers and task queues call the app's code for one request.
var handlers = []call{
	{python, "/http/server.py", "handle_one_request"},
	{python, "/wsgiref/handlers.py", "run"},
	{python, "/gunicorn/workers/", "handle_request"},
	{python, "/waitress/task.py", "execute"},
	{python, "/flask/app.py", "wsgi_app"},
	{python, "/django/core/handlers/", ""},
	{python, "/falcon/app.py", "__call__"},
	{python, "/pyramid/router.py", ""},
	{python, "/bottle.py", "_handle"},
	{python, "/starlette/", ""},
	{python, "/uvicorn/protocols/", "run_asgi"},
	{python, "/aiohttp/web_protocol.py", "_handle_request"},
	{python, "/tornado/web.py", "_execute"},
	{python, "/grpc/_server.py", "_call_behavior"},
	{python, "/celery/app/trace.py", "trace_task"},
	// Whatever an event loop runs keeps its requests waiting, and these threads run its handlers that block.
	{python, "/asyncio/events.py", "_run"},
	{python, "/anyio/_backends/", "run"},
	{python, "/asgiref/sync.py", "thread_handler"},

	{runtime: golang, in: "net/http.serverHandler.ServeHTTP"},
	{runtime: golang, in: "net/http.HandlerFunc.ServeHTTP"},
	{runtime: golang, in: "golang.org/x/net/http2.(*serverConn).runHandler"},
	{runtime: golang, in: "google.golang.org/grpc.(*Server).handleStream"},
	{runtime: golang, in: "github.com/valyala/fasthttp.(*Server).serveConn"},

	{runtime: jvm, in: "com.sun.net.httpserver.Filter$Chain.doFilter"},
	{runtime: jvm, in: "javax.servlet.http.HttpServlet.service"},
	{runtime: jvm, in: "jakarta.servlet.http.HttpServlet.service"},
	{runtime: jvm, in: "org.apache.catalina.core.ApplicationFilterChain."},
	{runtime: jvm, in: "org.eclipse.jetty.server.Server.handle"},
	{runtime: jvm, in: "io.undertow.server.Connectors.executeRootHandler"},
	{runtime: jvm, in: "org.jboss.resteasy."},
	{runtime: jvm, in: "io.grpc.stub.ServerCalls"},
	{runtime: jvm, in: "io.netty.channel.AbstractChannelHandlerContext.invokeChannelRead"},
}

// multiplexedHandlers serve one of several requests on a connection.
var multiplexedHandlers = []call{
	{python, "/grpc/_server.py", "_unary_response_in_pool"},

	{runtime: golang, in: "google.golang.org/grpc.(*Server).processUnaryRPC"},
	{runtime: golang, in: "net/http.(*http2serverConn).runHandler"},
	{runtime: golang, in: "net/http/internal/http2.(*serverConn).runHandler"},
	{runtime: golang, in: "golang.org/x/net/http2.(*serverConn).runHandler"},

	{runtime: jvm, in: "io.grpc.stub.ServerCalls$UnaryServerCallHandler"},
	{runtime: jvm, in: "org.apache.coyote.http2.StreamProcessor."},
}

// multiplexedCalls wait for a peer while another thread reads the connection, and so look like a wait for a lock.
var multiplexedCalls = []call{
	{python, "/grpc/_channel.py", ""},

	{runtime: golang, in: "google.golang.org/grpc.(*clientStream).RecvMsg"},
	{runtime: golang, in: "net/http.(*http2ClientConn).roundTrip"},
	{runtime: golang, in: "net/http/internal/http2.(*ClientConn).roundTrip"},
	{runtime: golang, in: "golang.org/x/net/http2.(*ClientConn).roundTrip"},

	{runtime: jvm, in: "io.grpc.stub.ClientCalls"},
	{runtime: jvm, in: "jdk.internal.net.http.HttpClientImpl.send"},
	{runtime: jvm, in: "okhttp3.internal.http2.Http2Stream"},
	{runtime: jvm, in: "io.lettuce.core.internal.Futures.await"},
}

// pools hand out connections or permits.
var pools = []call{
	{python, "/threading.py", "acquire"},
	{python, "/sqlalchemy/pool/", "_do_get"},
	{python, "/psycopg_pool/", "getconn"},
	{python, "/urllib3/connectionpool.py", "_get_conn"},
	{python, "/redis/connection.py", "get_connection"},

	{runtime: golang, in: "database/sql.(*DB).conn"},
	{runtime: golang, in: "net/http.(*Transport).getConn"},
	{runtime: golang, in: "golang.org/x/sync/semaphore.(*Weighted).Acquire"},
	{runtime: golang, in: "github.com/redis/go-redis/v9/internal/pool.(*ConnPool).waitTurn"},

	{runtime: jvm, in: "java.util.concurrent.Semaphore."},
	{runtime: jvm, in: "com.zaxxer.hikari.pool.HikariPool.getConnection"},
	{runtime: jvm, in: "org.apache.commons.pool2.impl.GenericObjectPool.borrowObject"},
	{runtime: jvm, in: "org.apache.http.pool.AbstractConnPool."},
}

var lookups = []call{
	{python, "/socket.py", "getaddrinfo"},
	{runtime: golang, in: "net.(*Resolver)."},
	{runtime: jvm, in: "java.net.InetAddress.getAllByName"},
}

// pythonLibraries are told from an app that was itself installed as a package.
var pythonLibraries = []string{
	"aiohttp", "anyio", "asgiref", "asyncpg", "billiard", "boto3", "botocore", "bottle", "celery", "click", "cryptography",
	"ddtrace", "django", "elasticsearch", "eventlet", "falcon", "fastapi", "flask", "gevent", "google", "greenlet", "grpc",
	"gunicorn", "h11", "httpcore", "httpx", "jinja2", "kafka", "kombu", "MySQLdb", "newrelic", "numpy", "opentelemetry",
	"pandas", "pika", "prometheus_client", "psycopg", "psycopg2", "psycopg_pool", "pydantic", "pymongo", "pymysql",
	"pyramid", "redis", "requests", "rest_framework", "sentry_sdk", "sqlalchemy", "starlette", "tenacity", "torch",
	"tornado", "twisted", "urllib3", "uvicorn", "uvloop", "waitress", "werkzeug", "wrapt", "yaml",
}

// javaLibraries are the packages that are not the app's. A thread dump does not say from which jar a class came.
var javaLibraries = []string{
	"java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun.", "kotlin.", "kotlinx.", "scala.", "groovy.", "clojure.", "akka.",
	"ch.qos.", "com.amazonaws.", "com.azure.", "com.datastax.", "com.fasterxml.", "com.github.benmanes.", "com.google.",
	"com.microsoft.", "com.mongodb.", "com.mysql.", "com.netflix.", "com.newrelic.", "com.rabbitmq.", "com.squareup.",
	"com.zaxxer.", "datadog.", "feign.", "io.github.resilience4j.", "io.grpc.", "io.lettuce.", "io.micrometer.",
	"io.micronaut.", "io.netty.", "io.opentelemetry.", "io.quarkus.", "io.reactivex.", "io.smallrye.", "io.undertow.",
	"io.vertx.", "net.bytebuddy.", "okhttp3.", "okio.", "oracle.", "org.apache.", "org.aspectj.", "org.bouncycastle.",
	"org.codehaus.", "org.eclipse.", "org.elasticsearch.", "org.glassfish.", "org.h2.", "org.hibernate.", "org.jboss.",
	"org.jooq.", "org.mariadb.", "org.mybatis.", "org.postgresql.", "org.redisson.", "org.slf4j.", "org.springframework.",
	"org.xnio.", "reactor.", "redis.clients.", "retrofit2.", "software.amazon.",
}
