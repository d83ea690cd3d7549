import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";

/** Passes Medusa's requests on to Couponry, and can lose a reply after Couponry has acted. */
export class LossyLink {
  /** The next reply to a POST whose path ends with one of these is lost, and that entry is then removed. */
  readonly repliesToLose = new Set<string>();
  private target = "";
  private readonly server = createServer((incoming, outgoing) => {
    const { method, headers, url = "" } = incoming;
    const forwarded = request(this.target + url, { method, headers, agent: false }, (reply) => {
      if (method === "POST" && this.repliesToLose.delete(url.slice(url.lastIndexOf("/")))) {
        reply.resume();
        outgoing.destroy();
      } else {
        reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers));
      }
    });
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  });

  /** Gives the URL to use in place of `target`. */
  async open(target: string): Promise<string> {
    this.target = target;
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }
}
