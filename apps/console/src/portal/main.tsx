import { start } from '../app/start.tsx';
import { Portal, showExpired } from './portal.tsx';

const base = /^\/portal\/\w+/.exec(location.pathname)![0];

/** The token leaves the address, so that it is not copied with it. The tab keeps it for a reload, if it may. */
function takeToken(): string {
  const given = new URLSearchParams(location.hash.slice(1)).get('token');
  history.replaceState(null, '', location.pathname + location.search);
  try {
    if (given) sessionStorage.setItem(base, given);
    return sessionStorage.getItem(base) ?? '';
  } catch {
    // Some browsers give no storage to a frame of another site.
    return given ?? '';
  }
}

// A new link differs from the old one only in its fragment, which loads no page.
addEventListener('hashchange', () => location.reload());

start(<Portal base={base} />, {
  pages: /^\/portal\//,
  api: { base: '/portal/api', headers: { Authorization: `Bearer ${takeToken()}` }, onUnauthorized: showExpired },
});
