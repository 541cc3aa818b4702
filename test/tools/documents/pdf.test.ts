import { expect, test } from "vitest";
import { readDocument } from "../../../src/tools/documents/documents.ts";
import { readPdf } from "../../../src/tools/documents/pdf/pdf.ts";
import { decoded, file } from "./fixtures.ts";

const read = (bytes: Uint8Array, pages?: string) => readPdf(bytes, { pages, maxImages: 4 });
const textOf = async (name: string) => (await read(file(name))).text;

/** A PDF of one page. PDFium finds the objects without a table of them. */
function handmade({ catalog = "", page = "", content = "", objects = "" }) {
  return Buffer.from(`%PDF-1.7
1 0 obj <</Type/Catalog/Pages 2 0 R ${catalog}>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R ${page}>> endobj
4 0 obj ${stream(content)} endobj
${objects}
trailer <</Root 1 0 R>>`);
}
const stream = (content: string) => `<</Length ${content.length}>> stream\n${content}\nendstream`;

test("a PDF is read page by page, whatever its name", async () => {
  expect((await readDocument("download", file("invoice.pdf"))).text).toBe(
    "--- Page 1 of 3 ---\nInvoice 2041\nCafé Müller owes €1,250.00\n\n" +
      "--- Page 2 of 3 ---\n(This page is a scan or a picture: see its image.)\n\n--- Page 3 of 3 ---\nPay by 1 March",
  );
});

test("a form's values stand beside their labels, and its comments follow", async () => {
  expect(await textOf("form.pdf")).toBe(`--- Page 1 of 1 ---
Amount due: [amount: 1280.00] EUR
[paid: checked] Paid [late: not checked] Late
[size, option S: not checked] Small [size, option L: checked] Large
Country [country: Germany]
First name [f1: Zoë] Last name [f2: (empty)]
Payment is due in thirty days. See the terms. [added text: agreed 3 May]
[Link on "terms.": https://example.org/terms]
[Highlight by Ana on "thirty days": Was fourteen]
[Comment by Li: 请核对金额]

[Attached file, not read: invoice.xml]`);
});

test("a field that its form does not list is read too", async () => {
  const page = "/Annots[<</Subtype/Widget/FT/Tx/T(total)/V(42.50)/Rect[10 10 90 30]>>]";
  expect((await read(handmade({ page }))).text).toContain("[total: 42.50]");
});

test("an XFA form gives its values", async () => {
  const data = "<xfa:datasets><xfa:data><claim><sum>99.10</sum></claim></xfa:data></xfa:datasets>";
  const catalog = "/NeedsRendering true/AcroForm<</Fields[]/XFA[(datasets) 5 0 R]>>";
  const pdf = handmade({ catalog, objects: `5 0 obj ${stream(data)} endobj` });
  expect((await read(pdf)).text).toContain("claim.sum: 99.10");
});

test("text that uses a predefined CJK character map is read", async () => {
  expect(await textOf("chinese.pdf")).toContain("Invoice 7\n发票金额");
});

test("raised and lowered text stays apart from its neighbours", async () => {
  expect(await textOf("contract.pdf")).toContain("Area 10² of H₂O at 10⁻³ and x^(n), costs 500¹ a month");
});

test("a table's values stay under their headings when cells are empty", async () => {
  const cell = (x: number, y: number, text: string) => `BT /F 8 Tf ${x} ${y} Td (${text}) Tj ET `;
  const content =
    cell(0, 150, "Item") +
    cell(60, 150, "Debit") +
    cell(120, 150, "Credit") +
    cell(0, 135, "Rent") +
    cell(60, 135, "900") +
    cell(0, 120, "Wage") +
    cell(120, 120, "2100");
  const page = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>";
  expect((await read(handmade({ page, content }))).text.split("\n").slice(1)).toEqual([
    "Item           Debit          Credit",
    "Rent           900",
    "Wage                          2100",
  ]);
});

test.each([
  ["handwriting", { page: "/Annots[<</Subtype/Ink/InkList[[10 10 90 90]]/Rect[10 10 90 90]>>]" }],
  ["only shapes", { content: "10 10 50 50 re f" }],
  [
    "a font that does not name its letters",
    {
      page: "/Resources<</Font<</F<</Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType2/BaseFont/X>>]>>>>>>",
      content: "BT /F 12 Tf 10 100 Td <002400250026> Tj ET",
    },
  ],
])("a page with %s is shown as an image", async (_, parts) => {
  expect((await read(handmade(parts))).images).toHaveLength(1);
});

test("scanned pages are shown a few at a time, with the way to go on", async () => {
  const askForPages = (pages: string) => `pages=${pages}`;
  const shown = async (options: object) => {
    const { pageImages } = await readDocument("a.pdf", file("mixed.pdf"), { askForPages, ...options });
    return pageImages.flatMap((block) => block.text ?? []).join("");
  };
  expect(await shown({})).toBe(
    "[Image of page 2][Image of page 3][Image of page 4][Image of page 5][Pages not shown yet: 6-7. Go on with pages=6-7.]",
  );
  expect(await shown({ pages: "6-7" })).toBe("[Image of page 6][Image of page 7]");
  expect(await shown({ maxChars: 3000 })).toMatch(/^\[Image of page 2\]\[Pages not shown yet: 3-7\./);
});

test("any page can be asked for, and its image has its content", async () => {
  const { text, images } = await read(handmade({ content: "1 0 0 rg 0 100 100 100 re f" }), "1-9");
  const image = await decoded({ base64: Buffer.from(images[0].jpeg).toString("base64") });
  const colourAt = (x: number, y: number) => image.getpoint(x, y).map((value) => value > 128);
  expect([colourAt(100, 100), colourAt(100, 1300)]).toEqual([
    [true, false, false],
    [true, true, true],
  ]);
  expect(text).toContain("Page 1 of 1");
  expect((await read(file("mixed.pdf"), "8, 1")).text).toBe(
    "--- Page 1 of 8 ---\nCover letter\n\n--- Page 8 of 8 ---\n(This page is blank.)",
  );
});

test("what cannot be read is refused with the cause", async () => {
  await expect(read(file("invoice.pdf"), "4")).rejects.toThrow("there is no page 4: the last is 3");
  await expect(read(file("invoice.pdf"), "3-1")).rejects.toThrow('Write them as in "3" or "5-8"');
  await expect(read(file("invoice.pdf").subarray(0, 200))).rejects.toThrow("it is damaged");
  await expect(readDocument("a.pdf", file("locked.pdf"))).rejects.toThrow("Cannot read a.pdf: it is encrypted");
});
