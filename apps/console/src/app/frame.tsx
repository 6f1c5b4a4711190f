import { type ComponentChild, type ComponentChildren, Fragment } from 'preact';
import { useLocation } from 'preact-iso/router';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { AppContext, type Feedback, type Site } from './context.ts';

const TOAST_MS = 6000;

interface Toast {
  message: string;
  tone: 'good' | 'bad';
}

/** Gives its pages `useApp`, and shows their dialogs and messages. */
export function Frame({ site, children }: { site: Site; children: ComponentChildren }) {
  const { url } = useLocation();
  const [toast, setToast] = useState<Toast>();
  const [dialog, setDialog] = useState<{ content: ComponentChild; key: number }>();
  const dialogsShown = useRef(0);

  // A dialog is about the page that opened it, and would otherwise act on whatever the new address shows.
  useLayoutEffect(() => setDialog(undefined), [url]);

  useEffect(() => {
    if (toast?.tone !== 'good') return;
    const timer = setTimeout(() => setToast(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);

  const feedback: Feedback = {
    report: (message, tone = 'good') => setToast({ message, tone }),
    showDialog: (content) => setDialog({ content, key: dialogsShown.current++ }),
  };

  return (
    <AppContext.Provider value={{ ...site, ...feedback }}>
      {children}
      {dialog && <Fragment key={dialog.key}>{dialog.content}</Fragment>}
      <div role="status">
        {toast && (
          <div class={`toast ${toast.tone}`}>
            <p>{toast.message}</p>
            {toast.tone === 'bad' && <button onClick={() => setToast(undefined)}>Dismiss</button>}
          </div>
        )}
      </div>
    </AppContext.Provider>
  );
}
