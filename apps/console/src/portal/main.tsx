import { start } from '../app/start.tsx';
import { Portal, showExpired } from './portal.tsx';
import { takeToken } from './token.ts';

// A new link differs from the old one only in its fragment, which loads no page.
addEventListener('hashchange', () => location.reload());

void takeToken().then(({ base, token }) =>
  start(<Portal base={base} />, {
    pages: /^\/portal\//,
    api: { base: '/portal/api', headers: { Authorization: `Bearer ${token}` }, onUnauthorized: showExpired },
  }),
);
