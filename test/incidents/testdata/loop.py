"""A web server on one asyncio event loop."""
import argparse
import asyncio
import time

never = asyncio.Event()


async def handle(reader, writer):
    request = await reader.readuntil(b"\r\n\r\n")
    if request.startswith(b"GET /hang"):
        await never.wait()
    writer.write(b"HTTP/1.0 200 OK\r\n\r\nok")
    writer.close()


async def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--stall", type=float, default=0, help="compute for so many seconds in every 4")
    stall = parser.parse_args().stall

    await asyncio.start_server(handle, "0.0.0.0", 8080)
    while True:
        await asyncio.sleep(4 - stall)
        end = time.monotonic() + stall
        while time.monotonic() < end:
            sum(range(10000))


asyncio.run(main())
