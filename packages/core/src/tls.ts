import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { describeError } from './errors.ts';
import type { ReportProblem } from './problems.ts';

/** In PEM. A certificate always comes with its key. */
export interface Tls {
  cert?: string;
  key?: string;
  ca?: string;
}

const BLOCK = /-----BEGIN ([A-Z\d ]+)-----([^-]*)-----END \1-----/g;
const CERTIFICATE_START = /-----BEGIN [A-Z\d ]*CERTIFICATE-----/g;
/** Also `\n` written out, as in a .env file. */
const SPACE = /\s|\\[rn]/g;

/** The blocks of one kind, laid out as OpenSSL wants them. Whatever stands between blocks is dropped. */
export const pemBlocks = (text: string, kind: 'CERTIFICATE' | 'PRIVATE KEY') =>
  [...text.matchAll(BLOCK)]
    .filter(([, label]) => label!.endsWith(kind))
    .map(([, label, body]) => {
      const lines = body!.replace(SPACE, '').replace(/.{1,64}/g, '$&\n');
      return `-----BEGIN ${label}-----\n${lines}-----END ${label}-----\n`;
    });

function readCertificates(text: string, field: string, report: ReportProblem) {
  const blocks = pemBlocks(text, 'CERTIFICATE');
  const count = text.match(CERTIFICATE_START)?.length;
  if (!count)
    return void report(
      field,
      'Must be one or more certificates in PEM, each starting with -----BEGIN CERTIFICATE-----',
    );
  try {
    if (blocks.length === count) return blocks.map((pem) => ({ pem, parsed: new X509Certificate(pem) }));
  } catch {}
  return void report(field, 'A certificate in it is damaged or cut short');
}

function readKey(text: string, report: ReportProblem): { pem: string; parsed: KeyObject } | undefined {
  const [pem = ''] = pemBlocks(text, 'PRIVATE KEY');
  try {
    return { pem, parsed: createPrivateKey({ key: pem, passphrase: '' }) };
  } catch {
    return void report('tls.key', 'Must be a private key in PEM, without a passphrase');
  }
}

/** The key's own certificate, then each one's issuer, then any others. Undefined if none is the key's. */
function inChainOrder<Each extends { parsed: X509Certificate }>(certificates: Each[], key: KeyObject) {
  const own = certificates.find(({ parsed }) => parsed.checkPrivateKey(key));
  if (!own) return undefined;
  const chain = new Set([own]);
  for (const { parsed } of chain) {
    const issuer = certificates.find((each) => parsed.checkIssued(each.parsed));
    if (issuer) chain.add(issuer);
  }
  return [...new Set([...chain, ...certificates])];
}

const joined = (blocks: { pem: string }[]) => blocks.map(({ pem }) => pem).join('');

/** The settings as they are stored and used. Reports whatever would stop a connection from being made with them. */
export function parseTls({ cert, key, ca }: Tls, report: ReportProblem): Tls {
  const authorities = ca && readCertificates(ca, 'tls.ca', report);
  const certificates = cert && readCertificates(cert, 'tls.cert', report);
  const privateKey = key && readKey(key, report);
  if (cert && !key) report('tls.key', 'Required with a certificate');
  if (key && !cert) report('tls.cert', 'Required with a key');
  const trust = authorities ? { ca: joined(authorities) } : {};
  if (!certificates || !privateKey) return { cert, key, ...trust };

  const chain = inChainOrder(certificates, privateKey.parsed);
  const identity = { cert: joined(chain ?? certificates), key: privateKey.pem };
  try {
    if (chain) createSecureContext(identity);
    else report('tls.key', 'Does not belong to the certificate');
  } catch (error) {
    report('tls.cert', `Cannot be used for TLS: ${describeError(error).message}`);
  }
  return { ...identity, ...trust };
}

/** When the first certificate of a chain is valid. */
export function validityOf(cert: string): { from: Date; to: Date } {
  const { validFrom, validTo } = new X509Certificate(pemBlocks(cert, 'CERTIFICATE')[0]!);
  return { from: new Date(validFrom), to: new Date(validTo) };
}

export const certificateExpiry = (cert: string) => validityOf(cert).to;
