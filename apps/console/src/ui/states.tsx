import type { ComponentChildren } from 'preact';
import type { Reading } from '../app/use-read.ts';
import { Notice } from './layout.tsx';

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <strong>{title}</strong>
    {children && <div>{children}</div>}
  </div>
);

const Loading = () => (
  <div class="loading" role="progressbar" aria-label="Loading">
    <i />
    <i />
    <i />
  </div>
);

/** Shows a reading once it has arrived, and why if it has not. */
export function Loaded<Data>({
  reading,
  children,
}: {
  reading: Reading<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  const { data, error, isGone, retry } = reading;
  if (isGone) return <Empty title={error!}>It may have been deleted, or it may belong to another project.</Empty>;
  if (data === undefined && !error) return <Loading />;
  if (data === undefined)
    return (
      <div role="alert">
        <Empty title="This could not be loaded">
          <p>{error}</p>
          <button onClick={retry}>Try again</button>
        </Empty>
      </div>
    );
  return (
    <>
      {error && (
        <Notice tone="warn" title="What you see may be out of date">
          {error}
        </Notice>
      )}
      {children(data)}
    </>
  );
}
