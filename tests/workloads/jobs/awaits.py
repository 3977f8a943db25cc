import asyncio
import sys


async def main():
    reader, writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
    writer.write(b"hello")
    await reader.read()
    await asyncio.sleep(0.7)


asyncio.run(main())
