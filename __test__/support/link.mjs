// A network link that a test can break: a TCP proxy between two ports on loopback.
import { once } from 'node:events';
import net from 'node:net';
import { defer, until } from './server.mjs';

export function breakableLink(t) {
  const sockets = [];
  /** While frozen, the chunks that have yet to be passed on. */
  let held;
  let chunksUntilCut = Infinity;

  function pass(to, chunk, fromClient) {
    if (held) held.push({ to, chunk, fromClient });
    else if (to.writable) to.write(chunk);
  }

  function accept(client, port) {
    const server = net.connect(port, '127.0.0.1');
    for (const socket of [client, server]) sockets.push(socket.setNoDelay().on('error', () => {}));
    server.on('data', (chunk) => pass(client, chunk, false));
    server.on('end', () => client.end());
    client.on('end', () => server.end());
    client.on('data', (chunk) => {
      pass(server, chunk, true);
      if (--chunksUntilCut === 0) client.destroy();
    });
  }

  const cut = () => sockets.forEach((socket) => socket.destroy());
  return {
    /** Starts to lead to `port`, and gives the port to connect to. */
    async listen(port) {
      const proxy = net.createServer((client) => accept(client, port)).listen(0, '127.0.0.1');
      defer(t, () => {
        cut();
        proxy.close();
      });
      await once(proxy, 'listening');
      return proxy.address().port;
    },
    /** Passes nothing on in either direction, and tells neither side. */
    freeze() {
      held = [];
    },
    /** Waits until the client has sent something into the frozen link. */
    holdsInput: () => until(() => held.some(({ fromClient }) => fromClient), 'the client sends something'),
    thaw() {
      const chunks = held;
      held = undefined;
      for (const { to, chunk } of chunks) pass(to, chunk);
    },
    /** Closes both sides, and loses what is held. */
    cut,
    /** Passes on `count` more chunks from the client and then closes its side. The server is not told. */
    cutClientAfter(count) {
      chunksUntilCut = count;
    },
  };
}
