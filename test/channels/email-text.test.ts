// What is read out of a mail: who is proven to have sent it, and which of its words are new.
import { describe, expect, test } from "vitest";
import { parseHeaders } from "../../src/channels/email/headers.ts";
import { textOfHtml } from "../../src/channels/email/html.ts";
import { splitBody } from "../../src/channels/email/quotes.ts";
import { reasonToDoubt } from "../../src/channels/email/verdict.ts";
import { ENTRY } from "../fakes/email.ts";

describe("the provider's verdict", () => {
  const by = (server: string, results: string) => `Authentication-Results: ${server}; ${results}`;
  const own = (results: string) => by("mx.provider.test", results);
  const PASS = "dkim=pass header.d=example.org";
  const LOCAL = "Received: from mx.provider.test ([127.0.0.1]) by store with LMTP";
  const SUBMITTED = "Received: from [10.0.0.7] by mx.provider.test with ESMTPSA";
  const DMARC = "dmarc=pass header.from=example.org";
  const icloud = (dmarc: string) => [ENTRY, by("bimi.icloud.com", "bimi=none"), by("dmarc.icloud.com", dmarc)];
  const doubt = (lines: string[], trust = {}, sender = "anna@example.org") =>
    reasonToDoubt(parseHeaders(Buffer.from(lines.join("\r\n"))), sender, { imapHost: "imap.provider.test", ...trust });

  test.each<[string, string[], object?, string?]>([
    ["DKIM", [LOCAL, own(PASS), ENTRY]],
    ["DMARC alone", [own("spf=pass; DMARC=Pass (p=REJECT; sp=none) header.from=Example.org"), ENTRY]],
    [
      "a header for each method",
      [own("dmarc=none"), own('dkim=fail header.d=x.org;\r\n dkim=pass (2048-bit key) header.d="example.org"'), ENTRY],
    ],
    ["the signature of a parent domain", [own(PASS), ENTRY], {}, "anna@team.example.org"],
    ["mail within the provider", [own(PASS), LOCAL]],
    ["Gmail's", [ENTRY, by("mx.google.com", "dkim=pass header.i=@example.org")], { imapHost: "imap.gmail.com" }],
    ["one with no space before its comment", [own("dmarc=pass(p=NONE) header.from=example.org"), ENTRY]],
    ["iCloud's", icloud(DMARC), { imapHost: "imap.mail.me.com" }],
    [
      "Fastmail's",
      [SUBMITTED, by("mx3.messagingengine.com", "x-csa=none"), by("mx3.messagingengine.com", PASS), ENTRY],
      { imapHost: "imap.fastmail.com" },
    ],
    ["a low one under the name that the owner gave", [ENTRY, own(PASS)], { authservId: "provider.test" }],
  ])("%s proves the sender", (_, lines, trust, sender) => expect(doubt(lines, trust, sender)).toBeUndefined());

  test.each<[string, string[], string, object?]>([
    ["none", [ENTRY], "added no"],
    ["SPF alone", [own("spf=pass smtp.mailfrom=example.org"), ENTRY], "no DKIM"],
    [
      "another domain's signature",
      [own("dkim=pass header.d=notexample.org; dmarc=pass header.from=x.org"), ENTRY],
      "no DKIM",
    ],
    ["a signer that only names the domain", [own("dkim=pass header.d=x.org header.i=@example.org"), ENTRY], "no DKIM"],
    ["a pass below a failure", [own("dkim=none"), ENTRY, own(PASS)], "no DKIM"],
    [
      "a pass right below the provider's",
      [ENTRY, own("dkim=none"), own(DMARC)],
      "no DKIM",
      { authservId: "provider.test" },
    ],
    ["a signature where DMARC fails", [own(`${PASS}; dmarc=fail`), ENTRY], "no DKIM"],
    ["a pass in a comment", [own(`spf=none (a (b); ${PASS} )`), ENTRY], "no DKIM"],
    ["a pass in a quoted address", [own(`spf=none smtp.mailfrom="a\\"; ${PASS} "@x.org`), ENTRY], "in quotes"],
    ["one where the sender can write", [LOCAL, ENTRY, own(PASS), ENTRY], "channels.email.authservId"],
    [
      "one below a greeting that claims to be local",
      ["Received: from [127.0.0.1] (x [IPv6:2001:db8::1]) by mx", own(PASS)],
      "authservId",
    ],
    ["one under another name", [own(PASS), ENTRY], "not by mx.google.com", { imapHost: "imap.gmail.com" }],
    ["one that another customer of the provider wrote", [LOCAL, SUBMITTED, own(PASS)], "authservId"],
    ["the same above an entry that is made up too", [LOCAL, SUBMITTED, own(PASS), ENTRY], "authservId"],
    ["one on a mail that no server has handled", [own(PASS)], "authservId"],
    [
      "a pass below iCloud's own",
      [...icloud("dmarc=none"), by("dmarc.icloud.com", DMARC)],
      "no DKIM",
      { imapHost: "imap.mail.me.com" },
    ],
    ["an address that ends its comment", [own(`spf=pass (for "a); ${DMARC} (b"@x.org)`), ENTRY], "in quotes"],
    [
      "an address that is copied without its quotes",
      [`Return-Path: <"a; ${DMARC} b"@x.org>`, own(`spf=pass smtp.mailfrom=a; ${DMARC} b@x.org`), ENTRY],
      "in quotes",
    ],
    ["a greeting that looks like a result", [own("spf=none smtp.helo=a;dmarc=pass"), ENTRY], "no DKIM"],
    ["a pass beside the real result", [own(`spf=none smtp.helo=a; ${DMARC}; dmarc=none`), ENTRY], "no DKIM"],
    ["a signer whose name opens a comment", [own(`${PASS}(.x.org; dmarc=fail`), ENTRY], "no DKIM"],
    ["a signer whose name holds a comment", [own(`${PASS}(a).x.org`), ENTRY], "no DKIM"],
    ["an ARC copy", [`ARC-${own(PASS)}`, ENTRY], "added no"],
  ])("%s does not", (_, lines, reason, trust) => expect(doubt(lines, trust)).toContain(reason));
});

describe("a reply's own words", () => {
  test.each([
    ["Gmail", "Yes.\n\nOn Sat, Jan 2, 2027 at 10:00 AM Bot <\nbot@x.org> wrote:\n\n> OLD\n>\n>> OLDER\n"],
    ["Apple Mail", "Yes.\r\n\r\nSent from my iPhone\r\n\r\n> On 2 Jan 2027, at 10:00, bot@x.org wrote:\r\n> \r\n> OLD"],
    ["Outlook", "Yes.\n\n________________________________\nFrom: Bot <bot@x.org>\nSent: Saturday\nTo: Anna\n\nOLD"],
    ["German Thunderbird, below the quote", "Am 02.01.27 um 10:00 schrieb Bot:\n> OLD\n\nYes.\n\n-- \nAnna\n030 1234"],
    ["QQ", "Yes.\n\n------------------ 原始邮件 ------------------\n发件人: Bot\n\nOLD"],
    ["163", "Yes.\n\n在 2027-01-02 10:00:00，bot@x.org 写道：\n>OLD"],
    ["Foxmail", "Yes.\n\n发件人： Bot\n发送时间： 2027-01-02\nOLD"],
    ["no introduction", "Yes.\n\n> OLD"],
    [
      "HTML from Gmail",
      textOfHtml(
        "<style>p{}</style><div>Yes.</div><br><div>On Sat, Jan 2, Bot wrote:<br></div><blockquote><div>OLD</div><p>OLD</p></blockquote>",
      ),
    ],
    [
      "HTML from Outlook",
      textOfHtml("<p>Yes.</p><hr><div><b>From:</b> Bot<br><b>Sent:</b> Saturday</div><div>OLD</div>"),
    ],
  ])("from %s", (_, body) =>
    expect(splitBody(body, "reply")).toEqual({ own: "Yes.", rest: expect.stringContaining("OLD"), isForward: false }),
  );

  test("answers between quotes keep the line that each answers, and a pasted quote stays", () => {
    expect(splitBody("Bot wrote:\n> Long\n> Tea?\nYes\n> More\n> Cake?\nNo\n> Bye", "reply").own).toBe(
      "> Tea?\nYes\n> Cake?\nNo",
    );
    expect(splitBody("Translate:\n> a\n> b\n\nBot wrote:\n> OLD", "reply").own).toBe("Translate:\n> a\n> b");
    expect(splitBody("From: Berlin\nDate: Monday\n> a", "new").own).toBe("From: Berlin\nDate: Monday\n> a");
  });

  test("a forward is someone else's words, also in a form that is not known", () => {
    expect(splitBody("Sum up\n\n---------- Forwarded message ---------\nPay now", "new")).toMatchObject({
      own: "Sum up",
      isForward: true,
    });
    expect(splitBody("Pay now", "forward")).toEqual({ own: "", rest: "Pay now", isForward: true });
  });

  test("HTML that is nested without end is given up", () => {
    expect(textOfHtml(`Hi${"<div>".repeat(200_000)}end`)).toBe("Hi\n[The rest of the mail could not be read.]");
  });

  test("HTML keeps its lists, links and code", () => {
    expect(
      textOfHtml('<ul><li>a &amp;\n b<li><a href="https://x.org/1">one</a></ul><pre>if x:\n  y</pre>').trim(),
    ).toBe("- a & b\n- one (https://x.org/1)\nif x:\n  y");
  });
});
