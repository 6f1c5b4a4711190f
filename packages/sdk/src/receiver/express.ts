import { verifyDelivery } from './delivery.ts';
import { headerOf, type RequestParts, VerificationError, type VerifiedBody } from './incoming.ts';
import { verifyJob, type VerifyJobOptions } from './job.ts';
import { keysOf, type VerifyOptions } from './secrets.ts';

/** What the middleware uses of express's request, so that the SDK needs neither express nor its types. */
export interface MiddlewareRequest extends AsyncIterable<Uint8Array> {
  method: string;
  originalUrl: string;
  headers: RequestParts['headers'];
  readableDidRead: boolean;
}

export interface MiddlewareResponse {
  locals: object;
  status(code: number): { json(body: unknown): unknown };
}

/** Generic, so that express goes on inferring the types of the handlers that follow it. */
export type Middleware = <Req extends MiddlewareRequest, Res extends MiddlewareResponse>(
  req: Req,
  res: Res,
  next: (error?: unknown) => void,
) => void;

function rawBodyOf(req: MiddlewareRequest & { body?: unknown; rawBody?: unknown }): RequestParts['body'] {
  if (!req.readableDidRead) return req;
  const kept = [req.rawBody, req.body].find((body) => Buffer.isBuffer(body));
  if (kept) return kept;
  throw new TypeError(
    'Verifying needs the raw body: put this middleware before express.json(), or after express.raw()',
  );
}

function parsedBody(parts: RequestParts, verified: VerifiedBody): unknown {
  if (!/^application\/([^;]+\+)?json\s*(;|$)/i.test(headerOf(parts, 'content-type') ?? '')) return verified.body;
  try {
    return verified.json();
  } catch {
    throw Object.assign(new SyntaxError('The body is not the JSON that its Content-Type names'), { status: 400 });
  }
}

function middleware(local: string, verify: (parts: RequestParts) => Promise<VerifiedBody>): Middleware {
  async function admit(req: MiddlewareRequest, res: MiddlewareResponse): Promise<void> {
    const parts = { method: req.method, url: req.originalUrl, headers: req.headers, body: rawBodyOf(req) };
    const verified = await verify(parts);
    Object.assign(res.locals, { [local]: verified });
    // `_body` tells the body parsers of express 4 that the stream has been read.
    Object.assign(req, { body: parsedBody(parts, verified), _body: true });
  }
  return (req, res, next) => {
    admit(req, res).then(
      () => next(),
      (error: unknown) => {
        if (error instanceof VerificationError) res.status(401).json({ code: error.reason, message: error.message });
        else next(error);
      },
    );
  };
}

/**
 * Express middleware that answers 401 unless Sendwell signed the request. It sets `res.locals.delivery` to a
 * `VerifiedDelivery`, and `req.body` to the parsed JSON, or to the bytes for any other content type.
 */
export function requireDelivery(options: VerifyOptions): Middleware {
  keysOf(options.secrets);
  return middleware('delivery', (parts) => verifyDelivery(parts, options));
}

/** As `requireDelivery`, for a job's assertion. It sets `res.locals.job` to a `VerifiedJob`. */
export function requireJob(options: VerifyJobOptions): Middleware {
  keysOf(options.secrets);
  return middleware('job', (parts) => verifyJob(parts, options));
}
