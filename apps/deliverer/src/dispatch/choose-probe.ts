/** A path without its query, and without the segments that hold digits, which are usually ids. */
const routeOf = (url: string) => url.replace(/[?#].*/, '').replace(/(?<=[^/])\/[^/]*\d[^/]*/g, '/');

/**
 * Chooses a request that is likely to fare better than those that hang or fail: one to another route, or else one to
 * another URL. Undefined if every candidate goes where they go.
 */
export function chooseProbe<Candidate extends { url: string }>(candidates: Candidate[], suspectUrls: string[]) {
  const [urls, routes] = [new Set(suspectUrls), new Set(suspectUrls.map(routeOf))];
  return candidates.find(({ url }) => !routes.has(routeOf(url))) ?? candidates.find(({ url }) => !urls.has(url));
}
