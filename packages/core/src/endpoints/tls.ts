import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { describeError } from '../errors.ts';
import type { ReportProblem } from '../problems.ts';
import type { Tls } from './model.ts';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;

/** PEM as OpenSSL reads it, from text that may have a byte-order mark, indents, or `\n` written out as in a .env file. */
export const cleanPem = (text: string) =>
  `${text
    .split(/\r?\n|(?:\\r)?\\n/)
    .map((line) => line.trim())
    .filter(Boolean)
    .join('\n')}\n`;

/** The first of the certificates, if all of them can be read. */
function readCertificates(pem: string): X509Certificate | undefined {
  try {
    return (pem.match(CERTIFICATE) ?? []).map((block) => new X509Certificate(block))[0];
  } catch {
    return undefined;
  }
}

function readKey(pem: string): KeyObject | undefined {
  try {
    return pem.includes('ENCRYPTED') ? undefined : createPrivateKey(pem);
  } catch {
    return undefined;
  }
}

/** Reports whatever would stop a connection from being made with these settings. */
export function checkTls({ cert, key, ca }: Tls, report: ReportProblem): void {
  const NOT_A_CERTIFICATE = 'Must be one or more certificates in PEM, each starting with -----BEGIN CERTIFICATE-----';
  const [certificate, privateKey] = [cert && readCertificates(cert), key && readKey(key)];
  if (ca && !readCertificates(ca)) report('tls.ca', NOT_A_CERTIFICATE);
  if (cert && !certificate) report('tls.cert', NOT_A_CERTIFICATE);
  if (key && !privateKey) report('tls.key', 'Must be a private key in PEM, without a passphrase');
  if (cert && !key) report('tls.key', 'Required with a certificate');
  if (key && !cert) report('tls.cert', 'Required with a key');
  if (!certificate || !privateKey) return;
  if (!certificate.checkPrivateKey(privateKey)) return report('tls.key', 'Does not belong to the certificate');
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    report('tls.cert', `Cannot be used for TLS: ${describeError(error).message}`);
  }
}

export const certificateExpiry = (cert: string) => new Date(readCertificates(cert)!.validTo);
