//! `retake diff`, and the input files that it accepts and rejects.

use png::{BitDepth, ColorType};
use serde_json::{Value, json};

use crate::support::Project;
use retake::{compare::Image, model::Size};

const SIDE_LENGTH: u32 = 8;

/// A black and white pattern, which every PNG color type and bit depth can represent.
fn is_white(x: u32, y: u32) -> bool {
    (x + 2 * y).is_multiple_of(3)
}

fn encode_pattern(size: Size, black_pixel: Option<(u32, u32)>) -> Vec<u8> {
    let get_pattern_pixel = |x, y| if is_white(x, y) { [255; 4] } else { [0, 0, 0, 255] };
    Image::from_fn(size, |x, y| if black_pixel == Some((x, y)) { [0, 0, 0, 255] } else { get_pattern_pixel(x, y) })
        .encode_png()
}

/// Creates a project that contains the pattern as `a.png`.
fn create_project() -> Project {
    let project = Project::empty();
    project.write_file("a.png", encode_pattern(Size { width: SIDE_LENGTH, height: SIDE_LENGTH }, None));
    project
}

fn encode_pattern_as(color_type: ColorType, depth: BitDepth) -> Vec<u8> {
    let has_alpha = matches!(color_type, ColorType::Rgba | ColorType::GrayscaleAlpha);
    let samples = (0..SIDE_LENGTH * SIDE_LENGTH).flat_map(|pixel_index| {
        (1..=color_type.samples()).map(move |channel_number| {
            is_white(pixel_index % SIDE_LENGTH, pixel_index / SIDE_LENGTH)
                || (has_alpha && channel_number == color_type.samples())
        })
    });
    let bits: Vec<bool> = samples.flat_map(|sample| std::iter::repeat_n(sample, depth as usize)).collect();
    let data: Vec<u8> =
        bits.chunks(8).map(|bits| bits.iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit))).collect();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, SIDE_LENGTH, SIDE_LENGTH);
    encoder.set_color(color_type);
    encoder.set_depth(depth);
    if color_type == ColorType::Indexed {
        encoder.set_palette([vec![0; 3], vec![255; 3 * ((1 << depth as usize) - 1)]].concat());
    }
    encoder.write_header().unwrap().write_image_data(&data).unwrap();
    bytes
}

/// Encodes a PNG from the header `info` and the raw `rows`, without checking that they are consistent.
fn encode_raw_png(info: png::Info, rows: &[u8]) -> Vec<u8> {
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut zlib, rows).unwrap();
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::with_info(&mut bytes, info).unwrap().write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &zlib.finish().unwrap()).unwrap();
    drop(writer);
    bytes
}

fn encode_interlaced_pattern() -> Vec<u8> {
    // The Adam7 passes: first column, first row, horizontal step and vertical step.
    let passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)];
    let mut rows = Vec::new();
    for (left, top, x_step, y_step) in passes {
        for y in (top..SIDE_LENGTH).step_by(y_step) {
            rows.push(0);
            rows.extend((left..SIDE_LENGTH).step_by(x_step).map(|x| 255 * u8::from(is_white(x, y))));
        }
    }
    let mut info = png::Info::with_size(SIDE_LENGTH, SIDE_LENGTH);
    info.interlaced = true;
    encode_raw_png(info, &rows)
}

#[test]
fn every_png_color_type_and_bit_depth_is_decoded() {
    use BitDepth::*;
    let formats = [
        (ColorType::Grayscale, &[One, Two, Four, Eight, Sixteen][..]),
        (ColorType::Indexed, &[One, Two, Four, Eight]),
        (ColorType::GrayscaleAlpha, &[Eight, Sixteen]),
        (ColorType::Rgb, &[Eight, Sixteen]),
        (ColorType::Rgba, &[Eight, Sixteen]),
    ];
    let files = formats
        .into_iter()
        .flat_map(|(color_type, depths)| depths.iter().map(move |&depth| encode_pattern_as(color_type, depth)));
    let project = create_project();
    for file in files.chain([encode_interlaced_pattern()]) {
        project
            .write_file("b.png", file)
            .run_retake(&["diff", "a.png", "b.png"])
            .assert_exit_code(0)
            .assert_output_contains("identical");
    }
}

#[test]
fn a_change_exits_1_with_its_regions_and_an_overlay() {
    let project = create_project();
    project.write_file("b.png", encode_pattern(Size { width: SIDE_LENGTH, height: SIDE_LENGTH }, Some((4, 4))));
    let output = project.run_retake(&["diff", "a.png", "b.png", "--json", "--out", "new/diff.png"]).assert_exit_code(1);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(report["status"], "changed");
    assert_eq!(report["regions"], json!([{ "x": 4, "y": 4, "width": 1, "height": 1 }]));
    assert_eq!((&report["diffPixels"], &report["diffRatio"]), (&json!(1), &json!(1.0 / 64.0)));
    let overlay = Image::decode_png(&project.read_file("new/diff.png")).unwrap();
    assert!(matches!(overlay.pixel(4, 4), [170..=255, 0..80, 0..80, 255]));
    assert_eq!(overlay.pixel(0, 0), [255; 4]);
}

#[test]
fn the_overlay_of_a_size_change_covers_both_images() {
    let project = create_project();
    project.write_file("b.png", encode_pattern(Size { width: 5, height: 20 }, None));
    project
        .run_retake(&["diff", "a.png", "b.png", "--out", "diff.png"])
        .assert_exit_code(1)
        .assert_output_contains("8×8 → 5×20");
    assert_eq!(Image::decode_png(&project.read_file("diff.png")).unwrap().size(), Size { width: 8, height: 20 });
}

#[test]
fn the_overlay_never_overwrites_an_input() {
    let project = create_project();
    let original = project.read_file("a.png");
    project.write_file("b.png", encode_pattern(Size { width: 3, height: 3 }, None));
    project
        .run_retake(&["diff", "a.png", "b.png", "--out", "./a.png"])
        .assert_exit_code(2)
        .assert_output_contains("one of the images");
    assert_eq!(project.read_file("a.png"), original);
}

#[test]
fn an_invalid_file_exits_2_with_its_name_and_the_reason_within_a_memory_limit() {
    let project = create_project();
    let valid_png = project.read_file("a.png");
    let encode_header_only = |width, height, interlaced| {
        let mut info = png::Info::with_size(width, height);
        (info.color_type, info.interlaced) = (ColorType::Rgba, interlaced);
        encode_raw_png(info, &[0; 99])
    };
    let cases = [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n".to_vec(), "Git LFS"),
        (valid_png[..valid_png.len() / 2].to_vec(), "truncated"),
        (valid_png[..valid_png.len() - 12].to_vec(), "truncated"),
        (Vec::new(), "empty"),
        (b"\xff\xd8\xff\xe0 a JPEG".to_vec(), "not a PNG"),
        (encode_header_only(60_000, 60_000, false), "exceeds the limit"),
        (encode_header_only(1, 2_000_000_000, false), "exceeds the limit"),
        (encode_header_only(11_000, 11_000, false), "truncated"),
        (encode_header_only(11_000, 11_000, true), "truncated"),
    ];
    for (bytes, expected_message) in cases {
        project.write_file("bad.png", bytes);
        project
            .run_retake_with_limits("ulimit -d 400000; export RAYON_NUM_THREADS=2", &["diff", "a.png", "bad.png"])
            .assert_exit_code(2)
            .assert_output_contains("bad.png")
            .assert_output_contains(expected_message);
    }
}

#[test]
fn a_missing_file_exits_2_with_its_name() {
    let project = create_project();
    project.run_retake(&["diff", "gone.png", "a.png"]).assert_exit_code(2).assert_output_contains("gone.png");
}
