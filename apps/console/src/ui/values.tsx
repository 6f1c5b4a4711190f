import { type ComponentChildren, Fragment } from 'preact';
import { count, moment, relative, sentence } from './format.ts';

const TONES = {
  good: ['succeeded', 'active', 'healthy', 'live'],
  bad: ['failed', 'dead', 'held', 'failing', 'disabled'],
  warn: ['retrying', 'paused'],
  info: ['queued', 'delivering', 'running', 'pending', 'scheduled'],
};

export const toneOf = (status: string) =>
  Object.entries(TONES).find(([, statuses]) => statuses.includes(status))?.[0] ?? 'muted';

export const Badge = ({ status, note }: { status: string; note?: string | false }) => (
  <>
    <span class={`badge ${toneOf(status)}`}>{sentence(status)}</span>
    {note && <small class="badge-note">{note}</small>}
  </>
);

export const None = () => <span class="none faint">–</span>;

export const Ago = ({ at }: { at: string | null }) =>
  at ? (
    <time dateTime={at} title={moment(at)}>
      {relative(Date.parse(at), Date.now())}
    </time>
  ) : (
    <None />
  );

export const When = ({ at }: { at: string }) => (
  <time dateTime={at} title={relative(Date.parse(at), Date.now())}>
    {moment(at)}
  </time>
);

/** A zero is faint, so that the figures that matter stand out. */
export const Count = ({ value, tone }: { value: number; tone?: string }) => (
  <span class={value === 0 ? 'faint' : tone}>{count(value)}</span>
);

export const HttpStatus = ({ code }: { code: number | null | undefined }) =>
  code ? <code class={code < 300 ? 'good' : 'bad'}>{code}</code> : <None />;

/** A line may break after each slash of the path, which reads better than a break inside a word. */
export const Url = ({ url }: { url: string }) => (
  <>
    {url.split(/(?<=[^/:]\/)/).map((part, index) => (
      <Fragment key={index}>
        {part}
        <wbr />
      </Fragment>
    ))}
  </>
);

export const Json = ({ value }: { value: unknown }) => <pre tabIndex={0}>{JSON.stringify(value, null, 2)}</pre>;

/** Named values. Those that are missing are left out. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(of)
      .filter(([, value]) => value != null && value !== false && value !== '')
      .map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
);

export const Meter = ({ used, limit, label }: { used: number; limit: number; label: string }) => (
  <progress class={used >= limit * 0.9 ? 'warn' : undefined} value={used} max={limit} aria-label={label} />
);

/** Text in a table that takes as many lines as it needs. */
export const Wrapped = ({ children }: { children: ComponentChildren }) => (
  <div class="lines">
    <span>{children}</span>
  </div>
);
