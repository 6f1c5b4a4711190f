// How a tab gets its link's token. The token leaves the address, so that it is not copied with it.

/** Long enough for the other tabs to answer. */
const ANSWER_MS = 200;

/** The address without what mail programs do to a link: escapes, line breaks and tracking parameters. */
function mendAddress() {
  const mended = (location.pathname + location.search + location.hash)
    .replace(/%(0A|0D|09|20)/gi, '')
    .replace(/%23/g, '#')
    .replace(/%3D/gi, '=');
  const [, given, project] = /[#&]token=((\w+)\.[\w-]+)/.exec(mended) ?? [];
  const address = new URL(given ? mended : location.href, location.href);
  const [, named = 'none', page = ''] = /^\/portal\/(\w+)((?:\/[\w-]+)*)/.exec(address.pathname) ?? [];
  const base = `/portal/${project ?? named}`;
  if (given) address.search = '';
  history.replaceState(null, '', base + page + address.search);
  return { base, given };
}

/** The tab keeps it for a reload. Some browsers give no storage to a frame of another site. */
function keptForTab(base: string, given: string | undefined): string | undefined {
  try {
    if (given) sessionStorage.setItem(base, given);
    return sessionStorage.getItem(base) ?? undefined;
  } catch {
    return given;
  }
}

/** Several tenants' portals may be open, and a new tab comes from the one that was used last. */
function askOtherTabs(channel: BroadcastChannel): Promise<string | undefined> {
  const answers: { token: string; usedAt: number }[] = [];
  channel.onmessage = ({ data }: MessageEvent<(typeof answers)[0] | null>) => data && answers.push(data);
  channel.postMessage(null);
  return new Promise((resolve) =>
    setTimeout(() => resolve(answers.sort((a, b) => b.usedAt - a.usedAt)[0]?.token), ANSWER_MS),
  );
}

function offerToNewTabs(channel: BroadcastChannel, token: string): void {
  let usedAt = Date.now();
  channel.onmessage = ({ data }) => data === null && channel.postMessage({ token, usedAt });
  addEventListener('keydown', () => (usedAt = Date.now()));
  addEventListener('pointerdown', (event) => {
    usedAt = Date.now();
    // A frame of another site shares no channel with a tab, so there the link itself has to carry the token.
    const link = (event.target as Element).closest('a');
    const opensTab = event.button !== 0 || event.ctrlKey || event.metaKey || event.shiftKey;
    if (top === self || !opensTab || link?.origin !== location.origin) return;
    const plain = link.getAttribute('href')!;
    link.hash = `token=${token}`;
    link.addEventListener('pointerleave', () => link.setAttribute('href', plain), { once: true });
  });
}

/** Gives the path that the portal's pages are under, and the token, which is empty if there is none. */
export async function takeToken() {
  const { base, given } = mendAddress();
  const channel = new BroadcastChannel(base);
  const token = keptForTab(base, given) ?? keptForTab(base, await askOtherTabs(channel)) ?? '';
  if (token) offerToNewTabs(channel, token);
  return { base, token };
}
