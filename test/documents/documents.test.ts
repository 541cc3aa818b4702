// The files were written by ReportLab, python-docx, openpyxl and Pillow.
import { readFileSync } from "node:fs";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { convert } from "../../src/documents/convert.ts";
import { documentText, imageProblem, imageType, isDocument } from "../../src/documents/documents.ts";
import { officeText } from "../../src/documents/office.ts";
import { pdfText } from "../../src/documents/pdf.ts";
import { png } from "../fakes/images.ts";

const file = (name: string) => readFileSync(new URL(`files/${name}`, import.meta.url));

function workbookWith(rows: string) {
  const files = unzipSync(file("mac.xlsx"));
  const sheet = strFromU8(files["xl/worksheets/sheet1.xml"]).replace(/<dimension[^>]*>/, "");
  files["xl/worksheets/sheet1.xml"] = strToU8(sheet.replace(/(?<=<sheetData>).*(?=<\/sheetData>)/s, rows));
  return zipSync(files);
}

describe("images", () => {
  test.each([
    ["wide.jpg", "image/jpeg"],
    ["wide.gif", "image/gif"],
    ["wide-lossy.webp", "image/webp"],
    ["wide-lossless.webp", "image/webp"],
    ["wide-alpha.webp", "image/webp"],
  ])("%s is known by its content, and is too wide for a model", (name, type) => {
    expect(imageType(file(name))).toBe(type);
    expect(imageProblem(file(name))).toContain("8001×2 pixels");
  });

  test("the limits are exact", () => {
    const padded = (size: number) => Buffer.concat([png()], size);
    expect(imageProblem(png(2, 8000))).toBeUndefined();
    expect(imageProblem(png(2, 8001))).toContain("2×8001");
    expect(imageProblem(padded(3.75 * 2 ** 20))).toBeUndefined();
    expect(imageProblem(padded(3.75 * 2 ** 20 + 1))).toContain("5 MB");
  });

  test("a cut-off image is damaged, and other files are no images", () => {
    expect(imageProblem(file("wide.jpg").subarray(0, 60))).toBe("it is damaged");
    expect(imageType(Buffer.from("RIFF....WAVEfmt "))).toBeUndefined();
    expect(imageType(new Uint8Array())).toBeUndefined();
  });
});

describe("a PDF", () => {
  test("is read page by page, whatever its name", async () => {
    expect(await documentText("download", file("invoice.pdf"))).toBe(
      "--- Page 1 of 3 ---\nInvoice 2041\nCafé Müller owes €1,250.00\n\n" +
        "--- Page 2 of 3 ---\n(No text: this page is blank or scanned.)\n\n--- Page 3 of 3 ---\nPay by 1 March",
    );
  });

  test("says why text is missing", async () => {
    expect(await pdfText(file("scan.pdf"))).toContain("probably scanned");
    expect(await pdfText(file("chinese.pdf"))).toMatch(/Korean text is missing.*Invoice 7/s);
    await expect(pdfText(file("invoice.pdf").subarray(0, 200))).rejects.toThrow("it is damaged");
    await expect(documentText("a.pdf", file("locked.pdf"))).rejects.toThrow("Cannot read a.pdf: it is encrypted");
  });
});

describe("an Office file", () => {
  test("from Word keeps its headings, emphasis, lists and merged cells", async () => {
    expect(await officeText(file("lease.docx"))).toBe(`# Lease

## Terms

Rent for flat_2 is **900 €**, not ~~800~~. 押金两个月。

-   No pets
-   No smoking

| Room | Item | Count |
| --- | --- | --- |
| Kitchen | Chair \\| stool | 4 |
| Kitchen | Table | 1 |

[image]`);
  });

  test("from Excel gives every sheet, with dates, times, numbers and errors as Excel shows them", async () => {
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

  test("may count days from 1904, and hold a formula without its result", async () => {
    expect(await documentText("MAC.XLSX", file("mac.xlsx"))).toContain("2026-03-01,09:05:00,=1+1,end");
  });

  test("with many rows is read to the end", async () => {
    const rows = Array.from({ length: 20_000 }, (_, i) => `<row r="${i + 1}"><c r="A${i + 1}"><v>${i}</v></c></row>`);
    expect(await officeText(workbookWith(rows.join("")))).toMatch(/\n19998\n19999$/);
  });

  test("that is damaged, old, or of another kind is refused with the cause", async () => {
    await expect(officeText(file("lease.docx").subarray(0, 5000))).rejects.toThrow("it is damaged");
    await expect(officeText(zipSync({ "ppt/a.xml": strToU8("<a/>") }))).rejects.toThrow("Save it as a PDF");
    await expect(documentText("a.doc", Buffer.from("d0cf11e0a1b11ae1", "hex"))).rejects.toThrow("Save it as docx");
  });
});

test("a text file or an archive is no document, whatever it is called or mentions", () => {
  expect(isDocument("notes.pdf", Buffer.from("Just text"))).toBe(false);
  expect(isDocument("notes.md", Buffer.from("A PDF starts with %PDF-1.7"))).toBe(false);
  expect(isDocument("photos.zip", zipSync({ "a.txt": strToU8("a") }))).toBe(false);
  expect(isDocument("lease.docx", file("lease.docx").subarray(0, 8))).toBe(true);
});

describe("limits", () => {
  test("a huge file is refused", async () => {
    const huge = Buffer.concat([file("invoice.pdf")], 51 * 2 ** 20);
    await expect(documentText("a.pdf", huge)).rejects.toThrow("limit of 50 MB");
  });

  test("a small archive with huge contents is refused", async () => {
    const archive = zipSync({ "word/document.xml": new Uint8Array(101 * 2 ** 20) }, { level: 1 });
    await expect(officeText(archive)).rejects.toThrow("unpacks to more than the limit of 100 MB");
  });

  test("a small file that fills the memory ends only its reader", async () => {
    const farCorner = workbookWith('<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>');
    await expect(documentText("a.xlsx", farCorner)).rejects.toThrow("more memory to read than the limit");
  });

  test("a reader stops at its time limit, or when the turn is stopped", async () => {
    const job = { format: "article", html: "<div>x".repeat(200_000), url: "http://127.0.0.1/" } as const;
    expect(await convert(job, 0.2)).toEqual({ problem: "it takes longer to read than the limit of 0.2 s" });
    const stop = new AbortController();
    const reading = convert(job, 100, stop.signal);
    setImmediate(() => stop.abort());
    await expect(reading).rejects.toThrow(/aborted/);
  });
});
