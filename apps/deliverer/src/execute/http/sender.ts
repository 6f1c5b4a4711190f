import type { Exchange, Outgoing, Sender } from '@sendwell/core/delivery/exchange';
import type { DestinationGuard } from '@sendwell/core/guard';
import type { ProxySettings } from '@sendwell/core/proxy-settings';
import { Bag } from '@sendwell/runtime/bag';
import { Agents } from './agents.ts';
import { Connector } from './connector.ts';
import { decompressStart } from './decompress.ts';
import { ABORTED } from './failures.ts';
import { pathStart, type Route } from './native-request.ts';
import { judgeForwarded } from './proxy.ts';
import { STALE_CONNECTION, Transfer, type TransferResult } from './transfer.ts';

export class HttpSender implements Sender {
  readonly #agents: Agents;
  readonly #guard: DestinationGuard;
  readonly #proxy: ProxySettings | undefined;
  readonly #transfers = new Bag<Transfer>();
  #aborted = false;

  constructor(guard: DestinationGuard, slots: number, proxy?: ProxySettings) {
    this.#agents = new Agents(new Connector(guard, proxy), slots);
    this.#guard = guard;
    this.#proxy = proxy;
  }

  async send(outgoing: Outgoing): Promise<Exchange> {
    const { url, timeoutMs } = outgoing;
    // The allowed list may have changed since the URL was accepted.
    const problem = (outgoing.profile?.guard ?? this.#guard).checkOrigin(url.slice(0, pathStart(url)));
    if (problem) return { failure: { type: 'refused', message: problem } };

    const deadline = performance.now() + timeoutMs;
    const forwarder = url.startsWith('http:') ? this.#proxy : undefined;
    let exchange = await this.#transfer(outgoing, { agents: this.#agents.pooled, forwarder }, timeoutMs);
    if (exchange === STALE_CONNECTION) {
      const route = { agents: this.#agents.fresh, forwarder };
      exchange = (await this.#transfer(outgoing, route, Math.max(1, deadline - performance.now()))) as Exchange;
    }

    const { response } = exchange;
    if (!response) return exchange;
    const encoding = response.body.length > 0 && response.headers['content-encoding'];
    if (encoding) {
      response.decompressed = await decompressStart(response.body, encoding, outgoing.keepBytes(response.status));
    }
    return forwarder ? judgeForwarded(response, forwarder) : exchange;
  }

  /** Cuts short what is under way, and whatever is sent from now on. */
  abort(): void {
    this.#aborted = true;
    for (const transfer of this.#transfers.values()) transfer.stop('shutdown', ABORTED);
    this.#agents.close();
  }

  #transfer(outgoing: Outgoing, route: Route, timeoutMs: number): Promise<TransferResult> {
    return new Promise((resolve) => {
      if (this.#aborted) return resolve({ failure: ABORTED });
      const transfer = new Transfer(outgoing, { agents: this.#agents, route, timeoutMs }, (result) => {
        this.#transfers.delete(ticket, transfer);
        resolve(result);
      });
      const ticket = this.#transfers.add(transfer);
    });
  }
}
