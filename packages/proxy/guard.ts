import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import { Rejection } from "./rejection.ts";

const forbidden = (code: string, message: string): Rejection => new Rejection({ status: 403, code, message });

/**
 * Keeps web pages out. A page on another origin gives itself away in its headers. One that has pointed its own name at
 * this machine counts as the same origin, so any name but `localhost` must be among `allowedHosts`.
 */
export function refuseBrowser(headers: IncomingHttpHeaders, allowedHosts: readonly string[]): Rejection | undefined {
  const { host = "", origin, "sec-fetch-site": site = "none" } = headers;
  const name = URL.parse(`http://${host}`)?.hostname ?? "";
  const isAddress = isIP(name.replace(/^\[(.*)\]$/, "$1")) !== 0;
  if (!isAddress && !["localhost", ...allowedHosts].some((allowed) => allowed.toLowerCase() === name)) {
    return forbidden("host_not_allowed", `The host name "${name}" is not allowed. See --allow-host`);
  }
  const isForeign =
    (origin !== undefined && origin !== `http://${host}`) || (site !== "none" && site !== "same-origin");
  return isForeign ? forbidden("cross_site_request", "Requests from web pages are refused") : undefined;
}
