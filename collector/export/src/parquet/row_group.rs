//! A row group, encoded in memory so that many can be encoded at once.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::{ColumnCloseResult, get_column_writer, get_typed_column_writer};
use parquet::data_type::Int64Type;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};

use super::dictionary::Dictionary;

/// The columns of a table, and how they are written.
pub(super) struct Schema {
    pub columns: SchemaDescriptor,
    pub properties: Arc<WriterProperties>,
}

impl Schema {
    /// `columns` is in Parquet's schema language.
    pub fn new(columns: &str) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_created_by(format!("mstx version {} (build 0)", env!("CARGO_PKG_VERSION")))
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_encoding(Encoding::DELTA_BINARY_PACKED)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let root = parse_message_type(&format!("message mstx {{ {columns} }}"))?;
        Ok(Self { columns: SchemaDescriptor::new(root.into()), properties: properties.build().into() })
    }
}

/// Takes its columns in the schema's order.
pub(super) struct RowGroup<'a> {
    schema: &'a Schema,
    pub chunks: Vec<(Bytes, ColumnCloseResult)>,
}

impl<'a> RowGroup<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, chunks: Vec::new() }
    }

    fn next_column(&self) -> ColumnDescPtr {
        self.schema.columns.column(self.chunks.len())
    }

    /// Adds a column of numbers that differ little from row to row.
    pub fn integers(&mut self, cells: impl ExactSizeIterator<Item = Option<u64>>) -> Result<()> {
        let (mut values, mut present) = (vec![0; cells.len()], 0);
        let keep = |cell: Option<u64>| {
            values[present] = cell.unwrap_or(0).cast_signed();
            present += usize::from(cell.is_some());
            i16::from(cell.is_some())
        };
        let levels: Vec<_> = cells.map(keep).collect();
        let (column, mut bytes) = (self.next_column(), TrackedWrite::new(Vec::new()));
        let levels = (column.max_def_level() > 0).then_some(levels.as_slice());
        let pages = Box::new(SerializedPageWriter::new(&mut bytes));
        let mut writer = get_typed_column_writer::<Int64Type>(get_column_writer(
            column,
            self.schema.properties.clone(),
            pages,
        ));
        writer.write_batch(&values[..present], levels, None)?;
        let closed = writer.close()?;
        self.chunks.push((bytes.into_inner()?.into(), closed));
        Ok(())
    }

    /// Adds a column of indices into `dictionary`.
    pub fn indexed(&mut self, dictionary: &Dictionary, indices: impl Iterator<Item = u32>) -> Result<()> {
        let (column, indices) = (self.next_column(), indices.collect::<Vec<_>>());
        let rows = indices.len() as u32;
        let data = dictionary.data_page(indices, column.max_def_level() > 0);
        let compress = |plain| snap::raw::Encoder::new().compress_vec(plain).map(Bytes::from);

        let mut bytes = TrackedWrite::new(Vec::new());
        let mut pages = SerializedPageWriter::new(&mut bytes);
        let page = Page::DictionaryPage {
            buf: compress(&dictionary.plain)?,
            num_values: dictionary.len,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        };
        let first = pages.write_page(CompressedPage::new(page, dictionary.plain.len()))?;
        let page = Page::DataPage {
            buf: compress(&data)?,
            num_values: rows,
            encoding: Encoding::RLE_DICTIONARY,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let second = pages.write_page(CompressedPage::new(page, data.len()))?;

        let bytes_written = first.bytes_written + second.bytes_written;
        let metadata = ColumnChunkMetaData::builder(column)
            .set_compression(Compression::SNAPPY)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
            .set_num_values(rows.into())
            .set_total_compressed_size(bytes_written as i64)
            .set_total_uncompressed_size((first.uncompressed_size + second.uncompressed_size) as i64)
            .set_dictionary_page_offset(Some(0))
            .set_data_page_offset(second.offset as i64)
            .build()?;
        let closed = ColumnCloseResult {
            bytes_written,
            rows_written: rows.into(),
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        self.chunks.push((bytes.into_inner()?.into(), closed));
        Ok(())
    }
}
