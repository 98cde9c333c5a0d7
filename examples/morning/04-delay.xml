<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. So CA1502 is delayed by 40 minutes. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>4</SEQN>
    <DTTM>20260413063000</DTTM>
    <TYPE>FLOP</TYPE>
    <STYP>DELY</STYP>
  </META>
  <FLOP>
    <FLID>102</FLID>
    <FFID>CA-CA1502-D-13APR260840-D</FFID>
    <DELY CODE="93" STRT="13APR260840" DURA="0040">前序航班晚到 Late inbound aircraft</DELY>
  </FLOP>
</MSG>
