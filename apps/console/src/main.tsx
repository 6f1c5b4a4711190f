import { start } from './app/start.tsx';
import { App } from './shell/console.tsx';

start(<App />, {
  // Bull Board is another application, so a link to it loads a page.
  pages: /^\/admin(?!\/queues)([/?]|$)/,
  api: {
    base: '/admin/api',
    // The login has run out, and the server now shows its form at this address.
    onUnauthorized: () => location.reload(),
  },
});
