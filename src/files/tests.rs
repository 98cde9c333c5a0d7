use std::fs;

use msgx_domain::sis::{Decoded, decode};
use serde_json::json;
use tempfile::TempDir;

use super::*;

const LIMIT: usize = 400_000;

fn message(dttm: &str) -> String {
    let meta = format!("<SNDR>AODB</SNDR><SEQN>1</SEQN><DTTM>{dttm}</DTTM><TYPE>FLOP</TYPE><STYP>REMC</STYP>");
    format!("<MSG a=\"1\">\r\n\t<META>{meta}</META>\n<FLOP><FLID>1</FLID><REMC>延误; a,\\n</REMC></FLOP></MSG>")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn saved<T: AsRef<[u8]>>(files: &[(&str, T)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, content)| fs::write(folder.path().join(name), content).unwrap());
    folder
}

fn opened(folder: &TempDir, name: &str) -> Result<Rows> {
    open(&[folder.path().join(name)], None, &Rules { max_message_bytes: LIMIT, ..Rules::default() }, "PROCESSED")
}

/// Each row's id, reading and payload.
fn listed(rows: Rows) -> Vec<(u64, String, Payload)> {
    rows.map(Result::unwrap).map(|(reading, row)| (row.id.id, reading.to_string(), row.payload)).collect()
}

fn read(name: &str, content: impl AsRef<[u8]>) -> Vec<(u64, String, Payload)> {
    listed(opened(&saved(&[(name, content)]), name).unwrap_or_else(|error| panic!("{error:#}")))
}

fn refusal(name: &str, content: &str) -> String {
    format!("{:#}", opened(&saved(&[(name, content)]), name).err().expect("the file is refused"))
}

fn lines(rows: impl IntoIterator<Item = serde_json::Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

#[test]
fn every_way_of_saving_two_rows_reads_alike() {
    let (one, two) = (message("20260413150000"), message("20260413150100"));
    let expected = [(7, "2026-04-13T07:00:00Z", &one), (8, "2026-04-13T07:01:00Z", &two)]
        .map(|(id, time, xml)| (id, time.to_owned(), Payload::from(xml.clone())));
    let (j1, j2, q1, q2) = (json!(one), json!(two), quoted(&one), quoted(&two));
    let escaped = |xml: &str| xml.replace('\\', "\\\\").replace('\n', "\\n").replace('\t', "\\t");
    let (e1, e2) = (escaped(&one), escaped(&two));
    let header = "CMINMSGS_ID,CMINMSGS_CLOB_MSG,CMINMSGS_DATE_RECEIVED,CMINMSGS_STATUS,CMINMSGS_SUBSYSTEM_NAME";
    let tabs = header.replace(',', "\t");
    let outfile = |xml: &str, special: &[char]| {
        special.iter().fold(xml.replace('\\', "\\\\"), |xml, letter| xml.replace(*letter, &format!("\\{letter}")))
    };
    let [[t1, t2], [c1, c2], [o1, o2]] =
        [&['\t', '\n'][..], &[',', '\n'], &['"']].map(|special| [&one, &two].map(|xml| outfile(xml, special)));
    let files = [
        ("outfile.tsv", format!("{tabs}\n7\t{t1}\t\\N\tVALID\t\\N\n8\t{t2}\t\\N\t\\N\t\\N\n")),
        ("resaved.csv", format!("id;xml\r\n7;{}\r\n8;{}\r\n", quoted(&e1), quoted(&e2))),
        ("commas.txt", format!("id,xml\n7,{c1}\n8,{c2}\n")),
        ("enclosed.csv", format!("{header}\r\n7,\"{o1}\",\\N,\"VALID\",\\N\r\n\"8\",\"{o2}\",\\N,\\N,\"\"\r\n")),
        ("clean.jsonl", format!("{{\"id\":7,\"received\":\"2026-04-13T07:00:00Z\",\"xml\":{j1}}}\n{{\"xml\":{j2}}}\n")),
        ("WINDOWS.NDJSON", format!("\u{feff}{{\"id\":\"7\",\"xml\":{j1}}}\r\n\r\n {{\"id\":8.0,\"xml\":{j2}}}")),
        ("newest.jsonl", format!("{{\"xml\":{j2},\"ID\":8}}\n{{\"id\":7,\"received\":null,\"xml\":{j1},\"a\":[]}}\n")),
        ("nested.jsonl", format!("{{\"a\":{{\"xml\":1}},\"id\":7,\"xml\":{j1}}}\n{{\"id\":null,\"xml\":{j2}}}\n")),
        ("clean.csv", format!("{header}\n7,{q1},2026-04-13 15:00:00,VALID,\n8,{q2},NULL,PROCESSED,AODB\n")),
        ("EXCEL.CSV", format!("\u{feff}sep=;\r\nMailbox;;\r\n;;\r\nid;clob_msg;\r\n8;{q2};\r\n;;\r\n7;{q1};")),
        ("quoted.csv", format!("\"Clob Msg\",\"Id\",\"Date Received\"\r{q1},\"7\",0000-00-00 00:00:00\r{q2},,\r")),
        ("joined.csv", format!("{header}\n7,{q1},,,\n{header}\n8,{q2},\\N,valid\n")),
        ("sheet.tsv", format!("id\txml\r\n7\t{q1}\r\n8\t{q2}\r\n")),
        ("mysql.tsv", format!("{tabs}\n7\t{e1}\tNULL\tVALID\tNULL\n8\t{e2}\t2026-04-13 15:01:00\tNULL\tNULL\n")),
    ];
    for (name, content) in files {
        assert_eq!(read(name, &content), expected, "{name}");
        assert_eq!(read(name, utf16(content.trim_start_matches('\u{feff}'))), expected, "{name} in UTF-16");
    }
}

#[test]
fn a_folder_is_its_xml_files_in_natural_order() {
    let at = |second: u8| message(&format!("202604131500{second:02}"));
    let files = [("m10.xml", at(3).into_bytes()), ("M2.XML", utf16(&at(2))), ("m01.xml", at(1).into_bytes())];
    let folder = saved(&[&files[..], &[("._m1.xml", vec![0]), ("notes.txt", vec![])]].concat());
    let rows = opened(&folder, "").unwrap();
    assert_eq!(rows.len(), 3);
    let expected = (1..).zip(files.into_iter().rev());
    let expected =
        expected.map(|(id, file)| (id, format!("2026-04-13T07:00:0{id}Z"), Payload::Document(file.1.into())));
    assert_eq!(listed(rows), expected.collect::<Vec<_>>());
}

#[test]
fn rows_of_several_files_are_merged_by_id_in_any_order() {
    let xml = |id: u64| format!("<MSG>{id}{}</MSG>", " ".repeat(id as usize % 700));
    let file = |ids: Vec<u64>| lines(ids.into_iter().map(|id| json!({"id": id, "xml": xml(id)})));
    let mut shuffled: Vec<u64> = (4001..=6000).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    let (forwards, backwards) = ((1..=2000).collect(), (2001..=4000).rev().collect());
    let files = [("c.jsonl", file(shuffled)), ("b.jsonl", file(backwards)), ("a.jsonl", file(forwards))];
    let folder = saved(&files);
    let rows = open(&files.map(|file| folder.path().join(file.0)), None, &Rules::default(), "").unwrap();
    assert!(rows.map(|row| row.unwrap().1).eq((1..=6000).map(|id| Row::new(id, xml(id).into()))));
}

#[test]
fn times_of_receipt_in_any_spelling() {
    let spellings = "2026-04-03T07:05:00Z|2026-04-03 15:05:00.000|2026-04-03T09:05:00+02:00|2026-04-03 15:05:00 +0800|\
        2026-04-03 07:05:00 UTC|2026/4/3 15:05|03.04.2026 15:05|4/3/2026 3:05 PM|03/04/2026 15:05:00|4/3/26 15:05|\
        03-Apr-2026 15:05|Fri, 03 Apr 2026 07:05:00 GMT|April 3, 2026 3:05 pm|2026年4月3日 下午3:05|20260403150500|\
        26.04.03 15:05|2026/4/3 PM 3:05|2026年4月3日星期五 15:05|\
        1775199900|1775199900000|46115.628472";
    for spelling in spellings.split('|') {
        let row = format!("received,xml\n{},{}", quoted(spelling), quoted(&message("20260403150000")));
        assert_eq!(read("a.csv", row)[0].1, "2026-04-03T07:05:00Z", "{spelling}");
    }
}

#[test]
fn the_clock_follows_gaps_and_ignores_strays() {
    let cases: [(&[u16], &[u16]); 7] = [
        (&[2026, 2088, 2026, 2026], &[2026, 2026, 2026, 2026]),
        (&[2088, 2026, 2026], &[2026, 2026, 2026]),
        (&[2026, 2088, 2087, 2026, 2026], &[2026, 2026, 2026, 2026, 2026]),
        (&[2026, 2030, 2030, 2031], &[2026, 2030, 2030, 2031]),
        (&[2026, 2030, 2001, 2030, 2030], &[2026, 2030, 2001, 2030, 2030]),
        (&[2026, 2088, 0, 2027], &[2026, 2026, 2026, 2027]),
        (&[0, 2026, 0], &[2026, 2026, 2026]),
    ];
    for (sent, expected) in cases {
        let file = lines(sent.iter().map(|year| json!({"xml": message(&format!("{year}0413150000"))})));
        let years: Vec<u16> = read("a.jsonl", file).iter().map(|row| row.1[..4].parse().unwrap()).collect();
        assert_eq!(years, expected, "{sent:?}");
    }
}

#[test]
fn the_limit_counts_the_message_and_not_its_escapes() {
    let fits = format!("x{}x", &"\"\n延😀\u{1}".repeat(LIMIT / 10)[1..LIMIT - 1]);
    let over = format!("{fits}y");
    let expected = [(1, fits.clone().into()), (5, Payload::Oversized(LIMIT as u64 + 1)), (6, "z".to_owned().into())];
    let json = format!("{{\"xml\":{}}}\n{{\"xml\":{},\"id\":5}}\n{{\"xml\":\"z\"}}", json!(fits), json!(over));
    let files = [
        ("a.jsonl", json.replace('延', "\\u5ef6").replace('😀', "\\ud83d\\ude00")),
        ("a.csv", format!("xml,id\n{},\n{},5\nz,\n", quoted(&fits), quoted(&over))),
    ];
    for (name, content) in files {
        assert!(read(name, content).into_iter().map(|row| (row.0, row.2)).eq(expected.clone()), "{name}");
    }
    assert_eq!(read("a.xml", over)[0].2, expected[1].1);
}

#[test]
fn a_bad_message_is_no_fault_of_its_file() {
    let payloads = |name, content: &[u8]| read(name, content).into_iter().map(|row| row.2).collect::<Vec<_>>();
    let text = |bytes: &'static [u8]| Payload::Text(bytes.into());
    assert_eq!(payloads("a.jsonl", b"{\"xml\":\"\xff\\u0000\"}\n{\"xml\":null}"), [text(b"\xff\0"), text(b"")]);
    assert_eq!(
        payloads("a.csv", b"xml,status\n\xff,VALID\nNULL,VALID\n<MSG/>,ON HOLD"),
        [text(b"\xff"), text(b""), Payload::Withheld("ON HOLD".into())]
    );
    assert_eq!(
        payloads("a.tsv", b"id\txml\n1\t<A>\\n\n2\t\"open\n3\t<B c=\"\"/>\n"),
        [text(b"<A>"), text(b"\"open"), text(b"<B c=\"\"/>")]
    );
}

#[test]
fn a_status_counts_in_json_that_names_the_columns_of_the_table() {
    let rows = [json!({"CMINMSGS_CLOB_MSG": "a", "CMINMSGS_STATUS": "ON HOLD"}), json!({"xml": "b", "status": "new"})];
    let payloads: Vec<_> = read("a.jsonl", lines(rows)).into_iter().map(|row| row.2).collect();
    assert_eq!(payloads, [Payload::Withheld("ON HOLD".into()), "b".to_owned().into()]);
}

#[test]
fn a_backslash_in_standard_csv_is_text() {
    let xml = "<MSG><REMC>a=\\\"b\\\" \\\\ \\n</REMC>\\\n</MSG>";
    assert_eq!(read("a.csv", format!("id,xml\n1,{}", quoted(xml)))[0].2, xml.to_owned().into());
}

#[test]
fn a_faulty_file_is_refused_with_its_place_and_cause() {
    let ambiguous = format!("received,xml\n01/02/2026 9:00,{}", quoted(&message("20260413150000")));
    let padded = json!({"xml": "", "notes": vec!["y".repeat(LIMIT); 9]}).to_string();
    let cases = [
        ("a.jsonl", "{\"id\":3,\"xml\":\"\"}\n\n{\"id\":3,\"xml\":\"\"}", "a.jsonl, line 1 and again at"),
        ("a.csv", "id,xml\r\n3,\"\r\n\"\r\n3,x", "a.csv, line 4; remove one"),
        ("a.jsonl", "{\"xml\":\"\"}\n{\"id\":2,\"received\":0,\"xml\":\"<M", "line 2: EOF while parsing a string"),
        ("a.jsonl", "{\"id\":1,\"body\":\"\"}", "line 1: there is no \"xml\""),
        ("a.jsonl", "{\"id\":1,\"xml\":\"a\tb", "EOF while parsing a string at column 18"),
        ("a.jsonl", "{\"id\":1,\"xml\":7}", "invalid type: integer `7`"),
        ("a.json", "[\n{\"xml\":\"\"}]", "it is a JSON array"),
        ("a.jsonl", &padded, "line 1: the row takes 3600"),
        ("a.csv", &format!("xml,note\nx,{}", "y".repeat(9 * LIMIT)), "line 2: the row takes 3600002 bytes"),
        ("a.csv", "", "a.csv: the file is empty"),
        ("a.csv", "xml,received\nc,2026-04-13\nb,2026-04-12\nb,\na,2026-04-11", "a.csv: the newest row is first"),
        ("a.csv", "received,xml\n2026/4/13 午後3:05,x", "is not a date and time"),
        ("a.jsonl", "{\"id\":-1,\"xml\":\"\"}", "the id is \"-1\""),
        ("a.csv", "id,xml\n1.2E+11,x", "line 2: the id is \"1.2E+11\""),
        ("a.csv", "1,<MSG/>", "no header names the column CMINMSGS_CLOB_MSG"),
        ("a.csv", "id,xml,ID\n", "twice"),
        ("a.csv", "id,xml\n1,a,b", "line 2: the row has 3 cells and the header 2"),
        ("a.csv", "received,xml\n05:00.0,x", "\"05:00.0\" is not a date and time"),
        ("a.csv", &ambiguous, "line 2: the time of receipt \"01/02/2026 9:00\" can be read as more than one day"),
        ("a.xlsx", "", "a.xlsx: its name does not end in"),
    ];
    for (name, content, expected) in cases {
        let refusal = refusal(name, content);
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_file_is_indexed_alike_wherever_its_parts_begin() {
    let good = "{\"xml\":\"\"}\n{\"id\":7,\"xml\":\"\"}\r\n\n{\"CLOB_MSG\":\"\",\"status\":\"NO\"}\n{\"xml\":\"\"}";
    let folder = saved(&[("good", good), ("bad", &format!("{good}\n{{\"id\":1}}\n{{\n"))]);
    let rules = Rules::default();
    for share in 1..=good.len() as u64 {
        let indexed = |name| {
            let mut index = Index::new(&rules, "");
            let file = fs::File::open(folder.path().join(name)).unwrap();
            (lines::index_in_parts(&file, share, &mut index), index)
        };
        let (result, index) = indexed("good");
        let (entries, unread) = result.and_then(|()| index.sorted(&[])).unwrap();
        let places: Vec<_> = entries.iter().map(|entry| (entry.id, entry.offset)).collect();
        assert_eq!(places, [(1, 0), (7, 11), (8, 31), (9, 61)], "{share}");
        assert_eq!(Vec::from_iter(unread), [((0, 31), Payload::Withheld("NO".into()))]);

        let (result, index) = indexed("bad");
        assert!(result.unwrap_err().to_string().starts_with("there is no \"xml\""));
        assert_eq!(index.offset, Some(good.len() as u64 + 1));
    }
}

#[test]
fn any_key_and_any_string_beside_the_message_is_passed_over() {
    let line =
        b"{\"\xb1\xb8\":1, \"note\": \"cut \\ud83d\", \"\\ufeffid\": 7, \"xml\":\"a\", \"more\":[\"\\udc00\xff\"]}";
    let [(id, _, payload)] = &read("a.jsonl", line)[..] else { panic!("there is one row") };
    assert_eq!((*id, payload), (7, &"a".to_owned().into()));
}

#[test]
fn values_after_a_message_that_is_not_utf8_are_read() {
    let rows = read("a.jsonl", b"{\"xml\": \"\xff\\n\" , \"id\": 7, \"received\": \"2026-04-13T07:00:00Z\"}");
    assert_eq!(rows, [(7, "2026-04-13T07:00:00Z".into(), Payload::Text(b"\xff\n"[..].into()))]);
}

#[test]
fn broken_json_inside_a_message_is_reported_with_its_line() {
    let folder = saved(&[("a.jsonl", "\n{\"id\":1,\"received\":\"2026-04-13\",\"xml\":\"<MSG a=\"1\"/>\"}")]);
    let error = opened(&folder, "a.jsonl").unwrap().next().unwrap().unwrap_err();
    assert!(format!("{error:#}").contains("a.jsonl, line 2: expected `,` or `}`"), "{error:#}");
}

#[test]
fn the_three_forms_of_the_shipped_example_read_alike() {
    let rules = Rules::default();
    let [folder, csv, jsonl] = ["morning", "morning.csv", "morning.jsonl"].map(|name| {
        let rows = open(&[[env!("CARGO_MANIFEST_DIR"), "examples", name].iter().collect()], None, &rules, "").unwrap();
        listed(rows).into_iter().map(|(id, at, payload)| (id, at, decode(&payload, &rules))).collect::<Vec<_>>()
    });
    assert_eq!(folder.iter().filter(|row| matches!(row.2, Decoded::Message(_))).count(), 12);
    assert_eq!(folder, csv);
    assert_eq!(folder, jsonl);
}

#[test]
fn an_export_is_read_in_the_encoding_that_is_given() {
    let table = "id,xml\n1,<MSG>雷雨</MSG>\n";
    let folder = saved(&[("a.csv", encoding_rs::GBK.encode(table).0)]);
    let rows = open(&[folder.path().join("a.csv")], Some(encoding_rs::GBK), &Rules::default(), "").unwrap();
    assert_eq!(listed(rows), read("a.csv", table));
}

#[test]
fn a_time_in_a_comment_does_not_set_the_clock() {
    let meta = "<SNDR>A</SNDR><SEQN>1</SEQN><DTTM>20260413150000</DTTM><TYPE>SLST</TYPE><STYP>DNLD</STYP>";
    let message = format!("<MSG><!--<DTTM>20200101000000</DTTM>--><META>{meta}</META><RECS>0</RECS></MSG>");
    assert_eq!(read("a.xml", message)[0].1, "2026-04-13T07:00:00Z");
}
