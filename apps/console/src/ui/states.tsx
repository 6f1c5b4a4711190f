import type { ComponentChildren } from 'preact';
import { useApp } from '../app/context.ts';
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

/** Shows the data of a read. Until there is some, it shows a placeholder or the error. */
export function Loaded<Data>({
  reading,
  children,
}: {
  reading: Reading<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  const { owner } = useApp();
  const { data, error, isGone, retry } = reading;
  if (isGone) return <Empty title={error!}>It may have been deleted{owner && `, or it may not be in ${owner}`}.</Empty>;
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
