import { applyTheme, savedTheme } from '../app/theme.ts';

const form = document.querySelector('form')!;
const input = form.querySelector('input')!;
const problem = form.querySelector('[role=alert]')!;

async function logIn(token: string): Promise<void> {
  problem.textContent = '';
  try {
    // A header cannot hold every character, and a token that needs the others is wrong anyway.
    const headers = { Authorization: `Bearer ${token.trim().replace(/[^!-~]/g, '?')}` };
    const response = await fetch('/admin/login', { method: 'POST', headers });
    if (response.ok)
      return /^\/admin\/login\/?$/.test(location.pathname) ? location.replace('/admin') : location.reload();
    const { error } = (await response.json()) as { error: { message: string } };
    problem.textContent = error.message;
    input.select();
  } catch {
    problem.textContent = 'The server did not answer. Try again.';
  }
}

/** A fragment never reaches a server or its log. It leaves the address bar before anything else happens. */
function logInByLink(): void {
  const token = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token');
  if (token === null) return;
  history.replaceState(null, '', location.pathname + location.search);
  void logIn(token);
}

form.addEventListener('submit', (event) => {
  event.preventDefault();
  void logIn(input.value);
});
addEventListener('hashchange', logInByLink);
logInByLink();
applyTheme(savedTheme());
