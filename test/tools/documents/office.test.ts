import { describe, expect, test } from "vitest";
import { formatNumber } from "../../../src/tools/documents/office/cell-values.ts";
import { numeral } from "../../../src/tools/documents/office/numerals.ts";
import { officeText } from "../../../src/tools/documents/office/office.ts";
import { edited, file, inside, workbookWith } from "./fixtures.ts";

describe("a Word file", () => {
  const run = (text: string, properties = "") => `<w:r><w:rPr>${properties}</w:rPr><w:t>${text}</w:t></w:r>`;
  const withBody = (body: string, more = {}) =>
    officeText(edited("lease.docx", { "word/document.xml": inside("w:body", body), ...more }));

  test("keeps its headings, emphasis, lists and merged cells", async () => {
    expect(await officeText(file("lease.docx"))).toBe(`# Lease

## Terms

Rent for flat_2 is **900 €**, not ~~800~~. 押金两个月。

- No pets

- No smoking

| Room | Item | Count |
| --- | --- | --- |
| Kitchen | Chair \\| stool | 4 |
| Kitchen | Table | 1 |

[image]`);
  });

  test("keeps its margins, notes, comments, changes, numbers, text boxes and equations", async () => {
    expect((await officeText(file("contract.docx"))).split("\n\n")).toEqual([
      "[header: Invoice 2041]",
      "Area 10² of H₂O at 10⁻³ and x^(n), costs 500[^1] a month[^endnote i].",
      "§ 4 Rent",
      "  4.1 Amount",
      "    (a) Cold",
      "    (b) Warm",
      "  4.2 Date",
      "Pay within [deleted by Ana: 30][inserted by Ana: 14] days, by transfer[^comment 1].",
      "§ 5 Notice",
      "  5.1 Form",
      "IX. Annex",
      "[text box: Keep this copy]",
      "Rate: $\\frac{a^{2}}{\\sqrt{b}}$",
      "[footer: IBAN DE02 1203 0000]",
      "[^1]: Before tax",
      "[^endnote i]: See the annex",
      '[^comment 1]: Comment by Li on "by transfer": Which bank?',
    ]);
  });

  test("counts on in a second list, unless that one starts again, and skips a deleted item", async () => {
    const numbering = `<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="1"/>
      <w:numFmt w:val="chineseCounting"/><w:lvlText w:val="第%1条"/></w:lvl></w:abstractNum>
      <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="0"/></w:num>
      <w:num w:numId="3"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="10"/></w:lvlOverride></w:num>`;
    const item = (list: number, more = "") =>
      `<w:p><w:pPr><w:numPr><w:numId w:val="${list}"/></w:numPr>${more}</w:pPr></w:p>`;
    const body = item(1) + item(1, "<w:rPr><w:del/></w:rPr>") + item(2) + item(3) + item(3) + item(0);
    const text = await withBody(body, { "word/numbering.xml": inside("w:numbering", numbering) });
    expect(text.trim().split(/\s+/)).toEqual(["第一条", "第二条", "第十条", "第十一条"]);
  });

  test.each([
    [28, "lowerLetter", "bb"],
    [1994, "upperRoman", "MCMXCIV"],
    [105, "chineseCounting", "一百零五"],
    [22, "ordinal", "22nd"],
    [21, "decimalEnclosedCircle", "21"],
  ])("writes %i in the style %s as %s", (number, style, text) => {
    expect(numeral(number, style)).toBe(text);
  });

  test.each([
    ["5 μg", run("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g")],
    ["≤ ±", run("\uf0a3 \uf0b1", '<w:rFonts w:ascii="Symbol"/>')],
    ["**one**", run("o", "<w:b/>") + run("ne", "<w:b/>")],
    ["[hidden: draft]", run("draft", "<w:vanish/>")],
    ["☒", "<w:r><w:fldChar><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>"],
    [
      "No",
      '<w:r><w:fldChar><w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="Yes"/><w:listEntry w:val="No"/></w:ddList></w:ffData></w:fldChar></w:r>',
    ],
    [
      "[not filled in: Name]",
      `<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>${run("Name")}</w:sdtContent></w:sdt>`,
    ],
    [
      "[embedded object, not read: Excel.Sheet.12]",
      '<w:r><w:object><o:OLEObject ProgID="Excel.Sheet.12"/></w:object></w:r>',
    ],
    [
      "😊",
      '<w:r><mc:AlternateContent><mc:Choice><w16se:symEx w16se:char="1F60A"/></mc:Choice><mc:Fallback><w:t>😊</w:t></mc:Fallback></mc:AlternateContent></w:r>',
    ],
    ["a < b & 😀", run("a &lt; b &amp; &#x1F600;")],
  ])("shows %s", async (text, content) => {
    expect(await withBody(`<w:p>${content}</w:p>`)).toBe(text);
  });
});

describe("a workbook", () => {
  const withRows = (rows: string, strings?: string) => officeText(workbookWith(rows, strings));

  test("gives every sheet, with its dates, times, numbers and errors", async () => {
    expect(await officeText(file("costs.xlsx"))).toBe(`--- Sheet: Costs ---
Item,Date,Amount,Paid
"Desk, ""oak""",2026-03-01,0.3,TRUE
007,2026-03-29 02:30:00,1234567.89,FALSE
Gap,,-5,#DIV/0!

--- Sheet: 工时 ---
09:05:00,37:30:00,4111111111111111

--- Sheet: Notes ---
(empty)`);
  });

  test("shows numbers in their formats without losing digits, and names what CSV cannot hold", async () => {
    expect(await officeText(file("formats.xlsx"))).toBe(`--- Sheet: Formats ---
postcode,01234
price,"1,234.50 €"
rounded,3.14 (exactly 3.14159)
share,7.5%
loss,(42.00)
red,42 (exactly -42)
thousands,"1,500k (exactly 1500000)"
card,4111111111111111
small,1.23e-7
science,1.23E+08 (exactly 123456789)
fraction,1 1/2 (exactly 1.5)
phone,(555) 123-4567
date,2026-03-01
chinese date,2026-03-01
long date,2026-03-01
moment,2026-03-01 12:00:00
early,1900-02-14
time,18:00:00
duration,9612:00:00
lap,00:01:23.450
overflow,12:00:00 (exactly 36:00:00)
days,12 days
formula,=B1*2 [not calculated]

--- Sheet: Layout ---
Room,Item,Cost
Kitchen,Chair,4 [comment by Ana: Check this]
,[Table](https://example.org/table),9
[rows 4-99 are empty]
End
[merged cells: A2:A3 (Kitchen)]
[hidden rows, included above: 3]
[hidden columns, included above: C]

--- Sheet: Old (hidden) ---
kept`);
  });

  test.each([
    ["-0.0625", "[h]:mm", "-01:30:00"],
    ["46082.99999999999", "yyyy-mm-dd", "2026-03-02"],
    ["46082.25", "yyyy-mm-dd", "2026-03-01 06:00:00"],
    ["46082.25", "hh:mm", "06:00:00 (exactly 2026-03-01 06:00:00)"],
    ["1234567890123456789", "General", "1234567890123456789"],
    ["7", ";;;", "(exactly 7)"],
    ["7.5", "[broken", "7.5"],
  ])("shows %s in the format %s as %s", (stored, format, text) => {
    expect(formatNumber(stored, format)).toBe(text);
  });

  test("reads shared strings, with their superscripts and without their reading aids", async () => {
    const strings = `<si><r><t>m</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>2</t></r></si>
      <si><t>東京_x0009_</t><rPh><t>トウキョウ</t></rPh></si>`;
    const text = await withRows('<row><c t="s"><v>1</v></c><c t="s"><v>0</v></c></row>', strings);
    expect(text).toMatch(/\n東京\t,m²$/);
  });

  test("marks a cell that is struck out", async () => {
    const workbook = edited("costs.xlsx", { "xl/styles.xml": (xml) => xml.replaceAll("<font>", "<font><strike/>") });
    expect(await officeText(workbook)).toContain("~~Item~~,~~Date~~");
  });

  test("gives its text boxes and printed headers, apart from its rows", async () => {
    const margins =
      "<headerFooter><oddHeader>&amp;LACME</oddHeader><oddFooter>Page &amp;P of &amp;N</oddFooter></headerFooter>";
    const workbook = edited("mac.xlsx", {
      "xl/worksheets/sheet1.xml": (xml) => xml.replace("</worksheet>", `${margins}$&`),
      "xl/worksheets/_rels/sheet1.xml.rels": () =>
        '<Relationships><Relationship Id="1" Type="x/drawing" Target="../box.xml"/></Relationships>',
      "xl/box.xml": () => "<wsDr><sp><txBody><p><r><t>Draft</t></r></p></txBody></sp></wsDr>",
    });
    expect(await officeText(workbook)).toContain("end\n[printed header and footer: ACME]\n[text box: Draft]");
  });

  test("may count days from 1904", async () => {
    expect(await officeText(file("mac.xlsx"))).toContain("2026-03-01,09:05:00,=1+1 [not calculated],end");
  });

  test("does not pass off a placeholder as a formula's result", async () => {
    const text = await withRows("<row><c><f>2+2</f><v>0</v></c><c><f>2+3</f><v>5</v></c></row>");
    expect(text).toContain("=2+2 [stored as 0 but perhaps never calculated],5");
  });

  test("is read to its last cell", async () => {
    const rows = Array.from({ length: 20_000 }, (_, i) => `<row r="${i + 1}"><c r="A${i + 1}"><v>${i}</v></c></row>`);
    const text = await withRows(`${rows.join("")}<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>`);
    expect(text).toMatch(/\n19999\n\[rows 20001-1048575 are empty\]\n,{16383}1$/);
  });
});

test("a presentation gives its slides in the order of the show, with tables, charts and notes", async () => {
  expect(await officeText(file("talk.pptx"))).toBe(`--- Slide 1 of 3 ---
# Plan

Rent 40 m²
  By March

Notes: Mention the deposit

--- Slide 2 of 3 ---
# Numbers

| Quarter | Sales |
| --- | --- |
| Q1 | 1,200 |

[chart: Sales: North = 700; South = 500]

--- Slide 3 of 3 (hidden) ---
Spare`);
});
