import http from 'node:http';
import https from 'node:https';
import type { Outgoing } from '@sendwell/core/delivery/exchange';
import { takesBody } from '@sendwell/core/delivery/model';
import type { ProxySettings } from '@sendwell/core/proxy-settings';
import type { AgentPair, DialOptions } from './agents.ts';
import type { Dial } from './connector.ts';

const MAX_RESPONSE_HEAD_BYTES = 64 * 1024;
const NO_TIMINGS = { timings: {} };

export interface Route {
  agents: AgentPair;
  /** Set for a plain HTTP request that a proxy forwards. */
  forwarder: ProxySettings | undefined;
}

/** Where the path starts in a URL that has one. */
export const pathStart = (url: string) => url.indexOf('/', 'https://'.length);

/** As a flat list, headers keep their spelling, and Node writes them out without first copying them into a map. */
function headerList(host: string, { headers, method, body }: Outgoing, { forwarder }: Route): string[] {
  const list = ['Host', host];
  let [hasAccept, hasUserAgent] = [false, false];
  for (const name in headers) {
    list.push(name, headers[name]!);
    const lowerName = name.toLowerCase();
    hasAccept ||= lowerName === 'accept';
    hasUserAgent ||= lowerName === 'user-agent';
  }
  if (!hasAccept) list.push('Accept', '*/*');
  if (!hasUserAgent) list.push('User-Agent', 'Sendwell');
  if (forwarder?.authorization) list.push('Proxy-Authorization', forwarder.authorization);
  // This comes last, because Node re-encodes a Content-Disposition that follows it.
  if (takesBody(method) || body.length > 0) list.push('Content-Length', String(body.length));
  return list;
}

/**
 * Starts the request that got drives. Left to itself, got would lower the case of header names, respell the query, and
 * hand Node some thirty unused options, which Node copies three times.
 */
export function nativeRequest(url: URL, outgoing: Outgoing, route: Route, dial: Dial): http.ClientRequest {
  const { hostname } = url;
  const isSecure = url.protocol === 'https:';
  const fragment = outgoing.url.indexOf('#');
  const options: DialOptions = {
    agent: route.agents[isSecure ? 'https:' : 'http:'],
    method: outgoing.method,
    headers: headerList(url.host, outgoing, route),
    host: hostname.startsWith('[') ? hostname.slice(1, -1) : hostname,
    port: url.port,
    path: outgoing.url.slice(route.forwarder ? 0 : pathStart(outgoing.url), fragment === -1 ? undefined : fragment),
    // Leniency is safe here, because a connection that carried a faulty response is never used again.
    insecureHTTPParser: true,
    maxHeaderSize: MAX_RESPONSE_HEAD_BYTES,
    pool: outgoing.profile ? `${url.origin} ${outgoing.profile.name}` : url.origin,
    profile: outgoing.profile,
    dial,
  };
  // Unless a request has timings, got adds eight listeners to take them. Nothing reads those, and they cost 4% of a deliverer's time.
  return Object.assign((isSecure ? https : http).request(options), NO_TIMINGS);
}
